"""How far a k-means model's cost can be from the true optimum on these rows, with proof."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from samecluster.arrays import Floats, Matrix
from samecluster.diagnostics.arguments import Progress, open_like, options_of
from samecluster.diagnostics.certification.relaxation import Relaxation
from samecluster.diagnostics.foreign import any_model
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.results import Result
from samecluster.errors import InputError
from samecluster.exact.screening import Screen
from samecluster.exact.sparse import dense
from samecluster.model.objectives import K_MEANS
from samecluster.model.parameters import probability, whole_number
from samecluster.model.space import Space
from samecluster.passes.extents import survey_any
from samecluster.sources.base import Chunk, Source
from samecluster.sources.blas import one_blas_thread

_CELLS, _CELLS_PER_CLUSTER, _MOST_CELLS = 128, 8, 256
_MOST_CLUSTERS = 64
_MOST_DRAWN_VALUES = 1 << 26
_ANCHOR_ROWS = 20_000
_FIRST_STEPS, _LATER_STEPS = 600, 160
_STAKE = 0.98  # below 1, so that one bound of zero cannot void the rest


@dataclass(frozen=True, eq=False)
class Certificate(Result):
    """With probability `confidence`, `cost` is at most `ratio_bound` times the least possible."""

    ratio_bound: float
    confidence: float
    cost: float  # the model's, per unit of weight
    optimum_bound: float  # the least possible cost is at least this
    n_cells: int
    n_draws: int
    n_rows: int
    fingerprint: str


@dataclass
class _Drawn:
    masses: Floats
    clocks: Floats
    rows: Floats  # (cells, draws, columns)
    rng: np.random.Generator


@dataclass(frozen=True)
class _DrawKernel:
    """Draws rows from each cell by weight. Chunks race for each draw, on exponential clocks."""

    space: Space
    cells: Screen
    n_draws: int
    seed: int | None
    takes_sparse = True

    def start(self) -> _Drawn:
        count, width = self.cells.centers.shape
        clocks, rows = (
            np.full((count, self.n_draws), np.inf),
            np.zeros((count, self.n_draws, width)),
        )
        return _Drawn(np.zeros(count), clocks, rows, np.random.default_rng(self.seed))

    def add(self, state: _Drawn, chunk: Chunk) -> _Drawn:
        weights = np.ones(chunk.n_rows) if chunk.weights is None else chunk.weights
        placed, weights = self.space.apply(chunk.rows[weights > 0]), weights[weights > 0]
        labels = self.cells.nearest(placed)[0]
        for cell in np.unique(labels):
            members = np.flatnonzero(labels == cell)
            mass = weights[members].sum()
            clocks = state.rng.exponential(size=self.n_draws) / mass
            won = np.flatnonzero(clocks < state.clocks[cell])
            picked = state.rng.choice(members, len(won), p=weights[members] / mass)
            state.rows[cell, won], state.clocks[cell, won] = dense(placed[picked]), clocks[won]
            state.masses[cell] += mass
        return state

    def merge(self, left: _Drawn, right: _Drawn) -> _Drawn:
        won = right.clocks < left.clocks
        left.rows[won], left.clocks[won] = right.rows[won], right.clocks[won]
        left.masses += right.masses
        return left


def _anchors(pool: Pool, space: Space, count: int) -> Floats:
    """Any cells give a true bound. Tight ones give a close bound."""
    if len(pool) > _ANCHOR_ROWS:
        pool = pool.take(np.random.default_rng(0).choice(len(pool), _ANCHOR_ROWS, replace=False))
    placed: Matrix = space.apply(pool.rows)
    if len(pool) <= count:
        return dense(placed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        found = KMeans(count, max_iter=20, random_state=0).fit(placed, sample_weight=pool.weights)
    return np.asarray(found.cluster_centers_, dtype=np.float64)


def least_mean(values: Floats, risk: float) -> float:
    """A bound that is above μ with chance at most `risk`, if each value's expectation is at most μ.

    The product of 1 − λ + λ·value/μ then has an expectation of at most 1: Markov's inequality.
    """

    def evidence(mean: float) -> float:
        return float(np.log1p(_STAKE * (values / mean - 1)).sum() + math.log(risk))

    highest = float(values.max())
    if highest <= 0 or evidence(highest * 1e-12) <= 0:
        return 0.0
    return float(brentq(evidence, highest * 1e-12, highest, xtol=highest * 1e-13)) * (1 - 1e-9)


def _draw(source: Source, pool: Pool, space: Space, count: int, n_draws: int) -> _Drawn:
    cells = Screen(_anchors(pool, space, count))
    if cells.centers.size * n_draws > _MOST_DRAWN_VALUES:
        raise InputError(
            "The rows are too wide to certify. Lower n_draws, or fit with n_components."
        )
    if pool.is_complete:
        return pool.source(1).reduce(_DrawKernel(space, cells, n_draws, 0))
    # Threads and workers need independent streams, which only fresh entropy assures.
    return source.reduce(_DrawKernel(space, cells, n_draws, None))


def certify(
    model: Any,
    X: Any,
    sample_weight: Any = None,
    *,
    confidence: float = 0.95,
    n_draws: int = 100,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Certificate:
    """Bound a k-means model's cost over the true optimum on `X`, in the model's own space.

    Parameters
    ----------
    model, X, sample_weight : as in `verify`
    confidence : float, default=0.95
        The chance, over the draws, that the bound is true.
    n_draws : int, default=100
        Sub-samples to solve. More take longer, and bring the bound a little closer.
    progress : callable, default=None
        Called with the number of sub-samples solved.
    """
    fitted, risk = any_model(model), 1 - probability("confidence", confidence)
    own, n_draws = fitted.model, whole_number("n_draws", n_draws, 1, 10_000)
    k, options = own.settings.n_clusters, options_of(model, fitted, "importance", n_jobs)
    if own.settings.goal != K_MEANS:
        raise InputError(f"certify has a proof for k-means only, not for {own.settings.goal.name}.")
    if k > _MOST_CLUSTERS:
        raise InputError(f"certify takes up to {_MOST_CLUSTERS} clusters; the model has {k}.")
    with open_like(fitted, X, sample_weight, options.n_jobs) as rows:
        pool = gather_pool(rows.source, options, own.settings.fills_blanks)
        facts = survey_any(rows.source, allow_blanks=own.space.fills_blanks)
        count = min(max(_CELLS, _CELLS_PER_CLUSTER * k), _MOST_CELLS)
        drawn = _draw(rows.source, pool, own.space, count, n_draws)
        cost = K_MEANS.inertia(rows.source, own.nearest) / float(facts.weight)
    used = drawn.masses > 0
    samples = drawn.rows[used].swapaxes(0, 1)
    # With one row in each cell nothing is left to chance.
    is_whole = pool.is_complete and len(pool) == used.sum()
    bounds = np.zeros(1 if is_whole else n_draws)
    if cost > 0 and used.sum() > k:
        relaxation = Relaxation(drawn.masses[used] / drawn.masses.sum(), k, cost)
        with one_blas_thread():
            for draw in range(len(bounds)):
                steps = _LATER_STEPS if draw else _FIRST_STEPS
                bounds[draw] = relaxation.lower_bound(samples[draw], steps)
                if progress is not None:
                    progress(draw + 1)
    least = float(bounds[0]) if is_whole else least_mean(bounds, risk)
    ratio = max(cost / least, 1.0) if least > 0 else (math.inf if cost > 0 else 1.0)
    details = int(used.sum()), len(bounds), facts.n_rows, own.fingerprint
    return Certificate(ratio, confidence, cost, least, *details)
