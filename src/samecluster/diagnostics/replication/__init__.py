"""How often fits replicate: measured by `audit`, and forecast by `plan`."""
