"""The replicable model, what a sample says about it, and the file that holds both."""
