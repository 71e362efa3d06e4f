"""One module a command. They share code through the package above, never with each other."""
