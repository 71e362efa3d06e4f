"""The guesses about text: its delimiter, its header, its quotes and its totals."""
