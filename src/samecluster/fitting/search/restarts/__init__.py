"""Several starts on a summary of the rows as cells, and a choice among them."""
