"""The guesses about text: its encoding, delimiter, quotes, header, decimal mark and totals."""
