"""The rules about the layout of text: its delimiter, header, decimal mark and totals."""
