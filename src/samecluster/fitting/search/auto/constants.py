"""The tuned constants of the default search. A pair is a window for a shared random threshold."""

# Beyond any of these, the search on points would be slow, and the steady search takes over.
MOST_CLUSTERS, MOST_COLUMNS, MOST_NUMBERS = 32, 128, 768
# In up to so many columns, cells are fine enough to show a small far group by themselves.
FINE_CELL_COLUMNS = 4
# The points are the distinct rows within these limits, and otherwise cells. The second number of
# rows holds where cells are fine.
MOST_ROWS, MOST_VALUES = (32_768, 8_192), 2_000_000

# Every column's variance is raised by this share of their mean, so that idle ones have little say.
RIDGE = 0.3
GROUP_TRIES, LATER_GROUP_TRIES, MOST_GROUPS = 10, 4, 6
# A group's rows lie beyond this many of the others' deviations, and this share of the way to it.
GROUP_EDGE, GROUP_REACHES = 3.0, (0.4, 0.5, 0.5, 0.5, 0.5, 0.65, 0.65)
# Its mean lies this many deviations out. A later group must lie further, since a long tail would
# otherwise be cut into a number of groups that depends on the sample.
GROUP_DISTANCE, LATER_GROUP_DISTANCE = (4.9, 5.4), 1.0
GROUP_SIZE = (0.35, 0.5)  # of an equal share, at most
# Merging it must cost this many times what another merge would, or else this many times the
# weighted variance of the longest cluster.
GROUP_WORTH = (0.9, 1.1)
GROUP_LOSS = (0.07, 0.1)  # of the gain, at most, against a search that sets no group aside

# So many starts lie at this share of the rows' radius. Many would else have to jostle outwards.
START_CLUSTERS, START_RADII = (8.0, 20.0), (0.5, 0.9)
ROOT_STEPS = 6  # for the covariance's root; so few leave its faintest directions out
# A point is shared with any centre whose squared distance is within this share of the squared gap
# between its nearest centre and that one's neighbour.
FIRST_SOFTNESS, SOFTNESS = (1.0, 0.7, 0.7), 0.6
MOMENTUM, MOST_STEPS = 0.5, 16
# A step that would save less than this share of the slack is not taken, and one that would save
# twice as much is taken in full. A group's centre is so many times harder to move.
FRICTION, GROUP_FRICTION = 0.0045, 4.0
# The slack is the cost times the share of the variance that is left. It is at most this many times
# the gain, which counts as lying within these shares of the cost.
GAIN_SLACK, SLACK_LIMITS = 0.8, (0.35, 0.67)
MOST_GAIN_SLACK = 2.0  # times the gain, even so: in many columns all of it is a sliver of the cost

TRIALS, TRIAL_STEPS = 6, 8
SWAP_NOISE = 0.35  # Gumbel noise on the logarithm of a split's gain over a merge's cost
SPLIT_STEPS, SPLIT_REACH = 3, 0.8  # steps towards a cluster's long axis, and deviations along it
# A trial must save this share of the slack, and at least this share of the cost, times the window.
SWAP_GAIN, LEAST_SWAP_GAIN, SWAP_WINDOW = 0.1, 0.015, (0.7, 1.3)
SWAP_CLUSTERS = 8  # with more, a swap changes less, and the bar falls
CHOICE_TOLERANCE = 0.024  # as among restarts: near ties are left to the shared noise
# The clusters lie apart if less than this much weight is shared, at this softness.
APART, APART_SOFTNESS = (0.018, 0.03), 0.5
FARTHEST = 30.0  # times the other rows' radius, when a centre is matched to a direction
PARTING = 0.1  # a column has full say in ids if it parts the centres this well, against the best
DOMINANT = (0.75, 0.9)  # of the rows

# The share of ε that the steady search gets with so many numbers in the centres, and with so many
# columns. It then takes more steps, where those are cheap or gain much.
STEADY_NUMBERS, STEADY_NUMBER_SHARES = (2000.0, 4000.0), (0.5, 1.0)
STEADY_COLUMNS, STEADY_COLUMN_SHARES = (4.0, 24.0), (0.1, 1.0)
# If a step saved more than this share of the gain, so many more follow for each doubling of it.
UNSETTLED_GAIN, STEPS_PER_DOUBLING = 0.01, 6.0
MOST_CHEAP_NUMBERS = 20_000  # beyond, neither those steps nor a search led by columns is taken
MOST_SHARPENED_NUMBERS = 2500  # up to here, it ends with a step that shares no row

# Columns are judged on the rows that hold so many values, if they are few enough for that.
LEAD_VALUES, MOST_LEAD_COLUMNS = 400_000, 1_000
LEAD_HELD = 8_192, 2_700_000  # rows and values: enough to spare the estimates a pass of their own
CLUMPINESS = (0.3, 0.7)  # a column begins to lead at the first, and leads in full at the second
LEAST_LEAD = 0.4  # times the gain: the variance that those columns must have left unexplained
# The others shrink to this many times the leaders' variance, and at most this share of their own.
OTHERS_KEPT, MOST_KEPT = 2.0, 0.25
LEAD_STEPS, LEAD_BAR = 3, (0.03, 0.06)  # the bar is a share of the gain
