"""One model from sites that share no rows: their summaries, and the rows that those stand for."""
