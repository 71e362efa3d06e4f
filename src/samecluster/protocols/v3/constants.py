"""The tuned constants that protocol 3 adds to the direct method."""

# Lloyd steps end when one saves less than a shared share of the cost in this window, at the usual
# ε. A smaller ε lowers it in proportion.
SETTLED_GAIN = (0.0005, 0.001)
MOST_STEPS = 100
# With blanks skipped, the search runs again on the rows as its last centres complete them, while
# that saves a shared share of the cost in this window.
COMPLETION_GAIN = (0.01, 0.03)
MOST_COMPLETIONS = 6
LEAST_DEVIATION = 1e-6  # of a column's span
