"""Tuned constants of the preparation, breathing, wide rows and descents."""

# Finer rungs bring scales that are rounded first closer to exact standardising, but cost matches.
SCALE_RATIO = 2.0
# A category is kept if its share passes a shared value in this window, over k: it could then be a
# noticeable part of one cluster. k counts as lying within the second pair.
CATEGORY_WINDOW = (0.025, 0.1)
CATEGORY_CLUSTERS = (5, 25)
# A column with more values than this, and than this share of its rows, is an id.
ID_VALUES, ID_SHARE = 20, 0.5

# RMS errors of a scale, in bits, and of a fill, in deviations, when rounded with the centres.
# They only tilt boundaries, since the search uses the exact values.
SCALE_ERROR, FILL_ERROR = 0.13, 0.08
# Bits between the rungs that give each column a unit to round in. The tree code absorbs the rest.
UNIT_SPACING = 1.5
# Where they must be rounded before the search: a ladder's ratio, and a grid's step in units.
EARLY_SCALE_RATIO, EARLY_FILL_STEP = 1.2, 0.2

# Rounding spends at most this many times its share of ε of the gain from clustering.
GAIN_SHARE = 2.0
# No coordinate moves more than this many of its cluster's own deviations in that column. That
# deviation counts as at least the second share of the column's.
OWN_MOVE, LEAST_OWN_DEVIATION = 1.0, 0.1
SPHERICAL_STEPS = 3

# From this many clusters, the best start on the cells is improved by breathing. The result is
# taken only if it saves a shared share in this window, since it replicates less well.
BREATHING_CLUSTERS = 11
BREATHING_GAIN = (0.01, 0.02)
# Lloyd steps after each breath in or out, and the share of the clusters in the first breath.
BREATH_STEPS, BREATH_SHARE = 3, 0.125
BREATH_FAILURES = 3  # of a single centre, that end the search
# Lloyd steps on a summary: as many as this many multiplications allow, within limits.
SEARCH_WORK, SEARCH_STEPS = 3e10, (12, 150)
SEED_TRIALS, SEED_ONE_IN = 4, 8

# Above this many numbers in the centres, k-means searches on a subsample instead of cells.
MOST_CELL_NUMBERS = 1024
# The subsample holds this many non-zeros times √k, within limits, and at most so many rows.
SUBSAMPLE_VALUES, SUBSAMPLE_LIMITS, SUBSAMPLE_ROWS = 500_000, (2_000_000, 8_000_000), 65_536
WIDE_STEPS = 4  # on all rows
# Sums must resolve the cost this finely, or the search on cells takes over.
WIDE_PRECISION = 1e-4
# So many numbers have a steady cost, which a fine ladder then keeps steady.
WIDE_STEP_RATIO = 1.1
WIDE_MOVE = 0.45  # the largest RMS error, in a cluster's own deviations
LEAST_GAIN_KEPT = 0.8  # a projection that keeps less draws a warning

# Lloyd steps end when one saves less than a shared share of the cost in this window, at the usual
# ε. A smaller ε lowers it in proportion.
SETTLED_GAIN = (0.0005, 0.001)
MOST_STEPS = 100
# With blanks skipped, the search runs again on the rows as its last centres complete them, while
# that saves a shared share of the cost in this window.
COMPLETION_GAIN = (0.01, 0.03)
MOST_COMPLETIONS = 6
LEAST_DEVIATION = 1e-6  # of a column's span

# A protocol that hides rows pools categories that fewer than so many rows have.
LEAST_CATEGORY_ROWS = 3
# The centre of a cluster of one row goes to a grid whose cells span about this share of its
# distance to the next centre.
BLUR = 0.1
