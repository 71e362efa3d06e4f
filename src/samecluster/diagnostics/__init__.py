"""Tools that tell whether a model replicates, and what to do when it does not."""
