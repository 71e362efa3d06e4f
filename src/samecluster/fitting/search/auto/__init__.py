"""The default search for k-means: a good clustering first, and within that, steady ids."""
