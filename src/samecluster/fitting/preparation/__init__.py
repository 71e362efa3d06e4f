"""Check the rows, and settle the space that they are clustered in."""
