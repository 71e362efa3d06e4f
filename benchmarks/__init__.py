"""Measurements behind the figures in the docs. Run a module with `python -m benchmarks.NAME`."""
