"""Describe each cluster on the user's rows."""
