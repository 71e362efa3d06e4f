"""Tuned constants of the coreset method and of k-centers."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ProvedConstants:
    """The path with a proved bound. The bound is computed from these, so any values are sound."""

    # A cell is split when mass · diameterᵖ passes 1 to 2 times this share of ε·OPT/k.
    split_share: float = 1.0
    # Each column past the second halves that share, this many times at most: a cluster needs
    # twice the cells to be resolved in one more direction.
    max_halvings: int = 8
    # A weight's step is this times √ε times its level's threshold.
    weight_step: float = 0.7
    # With no `opt`, its p-th root is sought from half the diameter down, halving this many
    # times. The bound must pay for the last rung, whatever the data.
    opt_rungs: int = 7
    # These keep the tree within memory in many columns.
    max_splits_per_level: int = 2048
    max_depth: int = 200


@dataclass(frozen=True)
class KCentersConstants:
    # The ordinary fit runs on cells of at most this share of the outliers' mass, within limits
    # that keep it accurate and quick.
    summary_share: float = 0.125
    summary_masses: tuple[float, float] = (1 / 2048, 1 / 512)
    # Ratio between rungs for the squared radius.
    radius_ratio: float = 4.0
    # A cell is split while its RMS radius is above this many radii, and is merged into a heavier
    # one that lies within this multiple of that.
    cell_radius: tuple[float, float] = (0.7, 1.2)
    merge_share: float = 1.5
    # Cells lighter than this share of outlier_fraction/k are left out as outliers.
    light_share: tuple[float, float] = (0.4, 1.2)
    # The share of outlier_fraction that the built-in oracle may ignore on top of those.
    oracle_share: float = 0.5
    # RMS move of a point in radii, and of the root of a weight, each over √ε. Weights only decide
    # what is an outlier, so they can be coarse.
    point_error: float = 1.1
    weight_error: float = 1.0
    # A coreset is accepted at a radius of 1 + this·√ε times the ordinary one. A radius grows in
    # proportion to a centre's error, where a mean cost grows with its square.
    accepted_excess: tuple[float, float] = (1.5, 2.5)
    starts: int = 8
    steps: int = 24


@dataclass(frozen=True)
class CoresetConstants:
    # Ratio between rungs for OPT^(2/p). Each attempt is tested, so a coarse ladder costs little.
    opt_ratio: float = 3.0
    # A cell is split while its own cost is above this multiple of ε·OPT/k.
    split_share: tuple[float, float] = (2.0, 4.0)
    # A cell joins a heavier one if moving it there costs less than this share of that threshold.
    merge_share: float = 0.5
    # Shares of ε spent on rounding the weights and the points. A centre averages several points,
    # so it moves less than they do.
    weight_share: float = 0.25
    point_share: float = 0.7
    # Roots of weights below this many RMS errors are rounded on a log scale, so that a small,
    # distant cluster neither vanishes nor swells.
    weight_knee: float = 3.0
    # A typical point moves at most this many of a column's deviations; (spacing, slack) in bits
    # of the ladder that narrows the step for such a column.
    max_move: float = 0.25
    column_ladder: tuple[float, float] = (1.5, 0.25)
    # A coreset is accepted if the centres found on it cost the rows at most 1 + this·ε times an
    # ordinary fit. Otherwise the next attempt halves the threshold.
    accepted_excess: tuple[float, float] = (0.7, 1.3)
    max_attempts: int = 12
    # Above p = 2 it falls by p/2 bits instead, up to this many, since the tails hold the cost.
    max_turn_bits: float = 2.5
    # Limits on cells, on cells × columns and on cuts along a path, for time and memory.
    max_cells: int = 4096
    max_cell_values: int = 1 << 19
    max_depth: int = 2048
    # One pass looks as many levels ahead as fit in this many cells, and keeps those that the next
    # few attempts would want. Both affect the last bits of the cells' means.
    look_ahead_cells: int = 1 << 14
    look_ahead_bits: float = 3.0

    # The built-in oracle: restarts, candidates for each seed, and most descent steps.
    starts: int = 8
    seed_trials: int = 4
    steps: int = 25
    # Above p = 2 a step is 1/(p − 1) as long, and that many more are taken, up to this factor.
    max_step_factor: float = 8.0
    # An oracle's centres are snapped to this share of OPT^(1/p): far above float noise, and far
    # below any effect on the cost.
    oracle_step: float = 1 / 4096

    proved: ProvedConstants = field(default_factory=ProvedConstants)
    kcenters: KCentersConstants = field(default_factory=KCentersConstants)


CORESET = CoresetConstants()
