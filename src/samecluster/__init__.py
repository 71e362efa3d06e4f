"""Replicable clustering: two samples and one seed give the same model, bit for bit."""
