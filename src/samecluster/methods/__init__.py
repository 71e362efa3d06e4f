"""The clustering algorithms. Each is written once, against the source interface."""
