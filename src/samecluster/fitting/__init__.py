"""A fit, from rows to a model: prepare, search, round and report. `fit.py` is the way in."""
