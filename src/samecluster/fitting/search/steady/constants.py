"""The tuned constants of the steady method. A pair is a window for a shared random threshold."""

# Constants that trade gain for steadiness are given at this ε, and scaled for others.
BASE_EPSILON = 0.05

# A start takes a share of the rows whose projection is within this many deviations of their
# highest. More columns mean noisier means, which wider shares average out.
START_COLUMNS = (3.0, 10.0, 50.0, 400.0)
START_WIDTHS = (0.8, 1.1, 1.6, 2.8)
# With many clusters, such wide shares would cost more than the rest of the fit.
MOST_START_WIDTH_CLUSTERS, MOST_START_WIDTHS = (128.0, 512.0), (2.8, 1.5)
# A direction along which the rows spread further starts further out. In few columns the starts
# then fill the rows' volume, where directions alone would lay them on its rim.
START_DEPTH = 0.45
# In more columns than this, random directions are nearly at right angles as they come.
MOST_SPREAD_COLUMNS = 32

# Steps at these numbers of clusters. Many clusters reach their gain sooner.
STEP_CLUSTERS, STEPS = (10.0, 100.0, 500.0), (4.7, 3.6, 3.3)
# They are this many times more at these numbers of columns, where a start knows less.
STEP_COLUMNS, STEP_FACTORS = (10.0, 400.0), (0.85, 1.0)
MOST_GROWING_STEPS, MOST_STEPS = 30.0, 300
MOMENTUM = 0.4
# A row is shared with any centre whose squared distance is within this share of the squared gap
# between its nearest centre and that one's neighbour.
FIRST_SOFTNESS, EARLY_SOFTNESS, LATE_SOFTNESS = 2.0, 1.0, 0.5

# A centre moves if a split gains this many times what a merge costs, and on top of that this share
# of an average cluster's cost or, if that is less, this many times what the median split gains.
REPAIR_RATIO = (1.5, 2.5)
REPAIR_COST, REPAIR_SPLITS = (0.3, 0.5), (3.5, 5.5)
STEPS_AFTER_REPAIR = 2
PATIENT_TURNS, MOST_TURNS = 12, 60
# If a step saved more than this share of the cost, so many more follow for each doubling of it.
UNSETTLED, STEPS_PER_DOUBLING = 0.012, 2.0

# Below this overlap the clusters lie apart, and have one optimum that any sample can find. The
# search then looks for it, with thresholds this many times lower.
APART = (0.018, 0.03)
APART_REPAIR_RATIO, APART_FINENESS = 1.1, 0.1
LEAST_FINENESS = 1e-3
TINY = (0.01, 0.03)  # of an equal share; a smaller cluster takes whichever id is left
MOST_ORDERED = 1024  # clusters; matching takes cubic time

# With at most so many clusters and columns, bold steps on a few rows look for clusters that lie
# apart. With more, they would cost much and seldom find any.
MOST_LOOKING, LOOKING_ROWS = 32, 5_000
LOOKING_STEPS, LOOKING_MOMENTUM, LOOKING_SOFTNESS = 20, 1.0, 0.25

# Coarse products serve while every gap is at least this share of its centres' distance from the
# origin. They are then right to a few hundredths of a gap.
LEAST_COARSE_GAP = 0.005
# Clusters closer than this many units of the exact sums cannot be trusted.
LEAST_RESOLVED_GAP = 16.0
