"""A proved bound on how far a model's cost is from the optimum."""
