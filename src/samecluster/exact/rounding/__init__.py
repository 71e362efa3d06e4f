"""Ways to snap estimates to shared random points, so that nearby estimates become equal."""
