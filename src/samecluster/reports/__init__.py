"""Pictures and HTML pages of results. Drawing needs the `plot` extra."""
