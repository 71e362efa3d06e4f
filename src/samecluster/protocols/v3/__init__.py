"""Protocol 3: the steady method, given starts, skipped blanks and column weights."""
