"""Protocol 2: tables as they are, centres that could be rows, many clusters and wide rows."""
