"""How far a k-means model's cost can be from the true optimum on these rows, with proof."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import brentq

from samecluster.arrays import Floats, Matrix
from samecluster.diagnostics.arguments import Progress, any_model, open_like, options_of
from samecluster.diagnostics.certification.relaxation import Relaxation
from samecluster.diagnostics.measures.costs import kmeans_centers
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
from samecluster.sources.views import MappedSource

_CELLS, _CELLS_PER_CLUSTER, _MOST_CELLS = 128, 8, 256
_MOST_CLUSTERS = 64
_MOST_DRAWN_VALUES = 1 << 26
_ANCHOR_ROWS = 20_000
_FIRST_STEPS, _LATER_STEPS = 600, 160
_STAKE = 0.98  # below 1, so that one bound of zero cannot void the rest


@dataclass(frozen=True, eq=False)
class Certificate(Result):
    """With probability `confidence`, `cost` is at most `ratio_bound` times the least possible.

    Attributes
    ----------
    ratio_bound : float
        `cost` over `optimum_bound`, and at least 1. It is infinite if nothing could be proved.
    confidence : float
        The chance, over the draws, that the bound is true.
    cost : float
        The model's mean squared distance on these rows.
    optimum_bound : float
        No k centres have a lower cost than this on these rows.
    n_cells, n_draws : int
        The rows in each sub-sample, and the sub-samples that were solved.
    n_rows : int
        The rows of the data.
    fingerprint : str
        The model's.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans, certify
    >>> X = [[0.0], [1.0], [10.0], [11.0]]
    >>> found = certify(ReplicableKMeans(2, epsilon=0).fit(X), X)
    >>> round(found.cost, 2), round(found.optimum_bound, 2)
    (0.25, 0.25)
    """

    ratio_bound: float
    confidence: float
    cost: float
    optimum_bound: float
    n_cells: int
    n_draws: int
    n_rows: int
    fingerprint: str


def _complete_rows(space: Space, chunk: Chunk) -> Chunk:
    has_blank = np.isnan(np.delete(chunk.rows, space.ignored_columns, axis=1)).any(axis=1)
    return chunk.take(np.flatnonzero(~has_blank))


def _total_weight(chunk: Chunk) -> float:
    return float(chunk.n_rows if chunk.weights is None else chunk.weights.sum())


def _points_of(space: Space, rows: Matrix) -> Matrix:
    """Complete rows in the space. Any blank that is left is in a column of weight zero."""
    points = space.apply(rows)
    return np.nan_to_num(points) if space.skips_blanks else points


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
        clocks = np.full((count, self.n_draws), np.inf)
        rows = np.zeros((count, self.n_draws, width))
        return _Drawn(np.zeros(count), clocks, rows, np.random.default_rng(self.seed))

    def add(self, state: _Drawn, chunk: Chunk) -> _Drawn:
        chunk = chunk.present()
        weights = chunk.weights_or_ones
        points = _points_of(self.space, chunk.rows)
        labels = self.cells.nearest(points)[0]
        for cell in np.unique(labels):
            members = np.flatnonzero(labels == cell)
            mass = weights[members].sum()
            clocks = state.rng.exponential(size=self.n_draws) / mass
            won = np.flatnonzero(clocks < state.clocks[cell])
            picked = state.rng.choice(members, len(won), p=weights[members] / mass)
            state.rows[cell, won], state.clocks[cell, won] = dense(points[picked]), clocks[won]
            state.masses[cell] += mass
        return state

    def merge(self, left: _Drawn, right: _Drawn) -> _Drawn:
        won = right.clocks < left.clocks
        left.rows[won], left.clocks[won] = right.rows[won], right.clocks[won]
        left.masses += right.masses
        return left


def _anchors(pool: Pool, space: Space, count: int) -> Floats:
    """Any cells give a true bound. Tight ones give a close bound."""
    pool = pool.at_most(_ANCHOR_ROWS)
    points = _points_of(space, pool.rows)
    if len(pool) <= count:
        return dense(points)
    return kmeans_centers(points, pool.weights, count, max_iter=20)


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

    With missing="skip", only the complete rows can prove a least cost, so blanks loosen the bound.

    Parameters
    ----------
    model : fitted estimator or path
        A k-means model or its file, or a fitted `KMeans` of scikit-learn.
    X : array, data frame, Dask collection or path
        The rows.
    sample_weight : array of shape (n_rows,) or column name, default=None
        Each row's weight.
    confidence : float, default=0.95
        The chance, over the draws, that the bound is true.
    n_draws : int, default=100
        Sub-samples to solve. More take longer, and bring the bound a little closer.
    n_jobs : int, default=None
        Threads; None means all cores.
    progress : callable, default=None
        Called with the number of sub-samples solved.

    Returns
    -------
    Certificate
        The bound, as `ratio_bound`.

    Examples
    --------
    >>> from samecluster import ReplicableKMeans, certify
    >>> X = [[0.0], [1.0], [10.0], [11.0]]
    >>> model = ReplicableKMeans(2).fit(X)
    >>> certify(model, X).ratio_bound < 1.5
    True
    """
    fitted = any_model(model)
    own = fitted.model
    k = own.settings.n_clusters
    risk = 1 - probability("confidence", confidence)
    n_draws = whole_number("n_draws", n_draws, 1, 10_000)
    options = options_of(model, fitted, "importance", n_jobs)
    if own.settings.goal != K_MEANS:
        raise InputError(f"certify has a proof for k-means only, not for {own.settings.goal.name}.")
    if k > _MOST_CLUSTERS:
        raise InputError(f"certify takes up to {_MOST_CLUSTERS} clusters; the model has {k}.")
    with open_like(fitted, X, sample_weight, options.n_jobs) as rows:
        source = rows.source
        facts = survey_any(source, allow_blanks=own.space.allows_blanks)
        cost = K_MEANS.inertia(source, own.nearest) / float(facts.weight)
        share = 1.0
        if own.space.skips_blanks:  # the other rows cost at least nothing
            source = MappedSource(source, partial(_complete_rows, own.space), source.n_columns)
            share = source.total(_total_weight) / float(facts.weight)
        if share == 0:
            raise InputError("With missing='skip', certify needs some rows that have no blank.")
        pool = gather_pool(source, options, own.space.allows_blanks)
        count = min(max(_CELLS, _CELLS_PER_CLUSTER * k), _MOST_CELLS)
        drawn = _draw(source, pool, own.space, count, n_draws)
    used = drawn.masses > 0
    samples = drawn.rows[used].swapaxes(0, 1)
    # With one row in each cell nothing is left to chance.
    is_whole = pool.is_complete and len(pool) == used.sum()
    bounds = np.zeros(1 if is_whole else n_draws)
    if cost > 0 and used.sum() > k:
        relaxation = Relaxation(drawn.masses[used] / drawn.masses.sum(), k, cost / share)
        with one_blas_thread():
            for draw in range(len(bounds)):
                steps = _LATER_STEPS if draw else _FIRST_STEPS
                bounds[draw] = relaxation.lower_bound(samples[draw], steps)
                if progress is not None:
                    progress(draw + 1)
    least = share * (float(bounds[0]) if is_whole else least_mean(bounds, risk))
    ratio = max(cost / least, 1.0) if least > 0 else (math.inf if cost > 0 else 1.0)
    details = int(used.sum()), len(bounds), facts.n_rows, own.fingerprint
    return Certificate(ratio, confidence, cost, least, *details)
