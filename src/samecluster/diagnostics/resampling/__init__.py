"""Pools of rows to resample from, and gathering them."""
