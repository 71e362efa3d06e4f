"""Tuned constants of the search by restarts, and of the rounding of centres."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class DirectConstants:
    # Constants that trade cost for matches are given at this ε, and scaled for others.
    base_epsilon: float = 0.05

    # Grid cells for 8 clusters in 1, 2, 3 and more columns. Fewer make the search lumpy.
    cells: tuple[int, ...] = (400, 3000, 8000, 12000)
    max_cells: int = 60_000
    # Cells × columns, so that the summary of wide data stays within tens of megabytes.
    max_cell_values: int = 600_000
    # Axes of the grid. With two cells each, more would exceed the cell budget.
    max_axes: int = 12
    # The grid is laid again around the centres when a cluster hides this multiple of what the
    # least useful centre saves, and is kept if that cuts the cost by this share.
    hidden_trigger: tuple[float, float] = (0.5, 1.0)
    # Likewise when the cells make the centres look this many times costlier than the rows do.
    coarseness_trigger: tuple[float, float] = (1.3, 1.6)
    worthwhile_gain: tuple[float, float] = (0.01, 0.03)
    max_regrids: int = 6

    starts: int = 10
    # A cell is shared with any centre whose squared distance is within this share of that
    # centre's squared gap to its neighbour. Hard assignment makes paths part far more often.
    softness: float = 0.45
    # Gumbel noise on the log gain of the cluster to split, and deviations moved each way.
    split_noise: float = 0.35
    split_reach: float = 1.0
    # One in this many clusters is split per step, so that steps grow with log k.
    split_one_in: int = 8
    # Running to convergence amplifies sampling noise along flat directions for little gain.
    steps: int = 8
    momentum: float = 0.5
    # A start's score is Gumbel noise minus (its excess log cost over this)². Being flat at zero,
    # the square leaves near ties to the shared noise alone, and still rules out poor optima.
    choice_tolerance: float = 0.024
    # Lloyd steps on the rows, in 1, 2 and more columns. They undo the bias of cells and sharing.
    row_steps: tuple[int, ...] = (1, 1, 2)
    # Symmetric integer data puts whole values exactly on a boundary. Rows are assigned to centres
    # moved by this many within-cluster deviations, so that the seed settles such ties.
    nudge: float = 0.05
    # Below p = 2 the pull is infinite at a centre; this share of the cost smooths it.
    smoothing: float = 0.001

    # The share of ε spent on rounding and on the choice of start together. The rest is left for
    # stopping early, and for ladders, which overspend a little on average.
    rounding_share: float = 0.78
    # Up to this many numbers are rounded with the full metric, whose time grows as their cube.
    max_tree_size: int = 400
    # Boundaries are measured more softly than cells are assigned, since the metric's own noise
    # causes misses. For the same reason flat directions count as at least this curved, and each
    # covariance is drawn towards a round one.
    boundary_softness: float = 0.7
    min_curvature: float = 0.22
    shrinkage: float = 0.05
    # No coordinate moves more than this many of its column's deviations (more in a cluster that
    # is wider than every column), and its RMS error stays this many times smaller still.
    max_move: float = 0.45
    limit_over_error: float = 2.2
    # A far narrower column always uses its whole limit, and its mean also shifts when the wide
    # ones move the boundaries. So it gets this limit, which leaves room for both.
    max_narrow_move: float = 0.3
    # A rounding that costs more than this many times its share is done again at half the step.
    max_overspend: float = 4.0
    # Ratio between rungs for the squared step. Finer rungs are missed more often; coarser ones
    # make the cost vary more between seeds.
    step_ratio: float = 3.0
    # (spacing, slack) in bits of the ladders for columns, clusters and single coordinates. The
    # tree code absorbs what lies within the slack; the trellis cannot.
    tree_ladders: tuple[tuple[float, float], ...] = ((2.0, 1.0), (2.0, 2.25), (2.0, 2.75))
    trellis_ladders: tuple[tuple[float, float], ...] = ((1.0, 0.25), (1.0, 0.25), (1.0, 1.0))
    # (numbers rounded, paths kept by the beam search).
    beams: tuple[tuple[int, int], ...] = ((12, 256), (100, 2048), (400, 4096))

    def epsilon_share(self, epsilon: float) -> float:
        """How much of the usual extra cost a search may spend. A small ε buys a longer one."""
        return min(max(epsilon / self.base_epsilon, 0.02), 1.0)

    def move_factor(self, epsilon: float) -> float:
        """How many times further than usual a large ε lets rounding move a coordinate."""
        return math.sqrt(min(max(epsilon / self.base_epsilon, 1.0), 100.0))

    def beam_for(self, size: int) -> int:
        return next(paths for most, paths in self.beams if size <= most)


DIRECT = DirectConstants()
