"""Do k clusters suit rows clearly better than they suit samples with one peak?

This is the gap statistic, with nulls that are hard to beat. It works on a bounded sample of the
rows and on their widest columns, whatever the model's objective, by scikit-learn's k-means.
"""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.measures.costs import kmeans_centers
from samecluster.diagnostics.measures.one_peak import by_columns, by_components
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.exact.distances import nearest
from samecluster.exact.sparse import dense, flat, unit_rows
from samecluster.model.replicable import Model
from samecluster.sources.blas import one_blas_thread

_MOST_ROWS, _MOST_COLUMNS = 2_000, 64
_LEAST_ROWS, _LEAST_ROWS_PER_CLUSTER = 50, 10
_MOST_CELLS = 200
_OUTLIERS = 5  # the farthest rows, which would make a cluster of their own in any heavy tail
_N_NULLS = 8  # of each kind
_NOTABLE = 0.05  # of the nulls' gain. No null is exactly right, so a smaller lead shows nothing.
_BEYOND_CHANCE = 1.5  # times the best null's lead over the median one
_MOST_RESTARTED = 12  # clusters; with more, restarts differ little


@dataclass(frozen=True)
class Gap:
    size: float  # the logarithm of a typical null's cost over the rows'
    band: float  # how large that may be without clusters

    @property
    def is_clear(self) -> bool:
        return self.size > self.band


def _independent_rows(pool: Pool, rng: np.random.Generator) -> Ints:
    """Rows drawn by weight, one a subject. Copies would look like clusters, so few are made."""
    rows, weights = np.arange(len(pool)), pool.weights
    if pool.groups is not None:
        order = np.argsort(rng.exponential(size=len(pool)) / weights)
        _, first, members = np.unique(pool.groups[order], return_index=True, return_inverse=True)
        rows, weights = order[first], np.asarray(np.bincount(members, weights[order]), float)
    # A few distinct rows that share their values are a grid, and the null has such copies too.
    is_grid = len(pool) <= _MOST_CELLS and len(np.unique(flat(pool.rows)[0])) <= len(pool)
    heavy = 1.0 if is_grid and pool.groups is None else np.quantile(weights, 0.9)
    unit = max(weights.sum() / _MOST_ROWS, heavy)
    covered = np.cumsum(weights) / unit
    return rows[np.searchsorted(covered, np.arange(int(covered[-1])) + 0.5)]


def _log_cost(rows: Floats, k: int, labels: Ints | None = None) -> float:
    """That of a fresh fit, or of the clusters that `labels` give once they have settled."""
    how: dict[str, Any] = {"n_init": 3 if k <= _MOST_RESTARTED else 1}
    if labels is not None:
        how = {"init": np.array([rows[labels == j].mean(axis=0) for j in range(k)]), "max_iter": 3}
    cost = nearest(rows, kmeans_centers(rows, None, k, **how))[1].mean()
    return float(np.log(max(cost / rows.var(axis=0).sum(), 1e-9)))


class GapTest:
    """Rows of a pool, prepared as `model` prepares them, and their nulls."""

    def __init__(self, pool: Pool, model: Model) -> None:
        self._rng, self._is_spherical = np.random.default_rng(0), model.space.is_spherical
        raw = pool.rows[_independent_rows(pool, self._rng)]
        # A cloud with one peak can have two at unit length, so that step comes after the nulls.
        points = replace(model.space.unprojected, is_spherical=False).apply(raw)
        means, variances = mean_variance_axis(sparse.csr_array(points, dtype=np.float64), 0)
        widest = np.argsort(-variances, kind="stable")[: min(_MOST_COLUMNS, raw.shape[0] // 5)]
        rows = dense(points[:, widest])
        rows = np.nan_to_num(np.where(np.isnan(rows), means[widest], rows))
        kept = np.argsort(np.square(rows - means[widest]).sum(axis=1))[:-_OUTLIERS]
        self._rows, self._labels = rows[np.sort(kept)], model.label(raw)[np.sort(kept)]
        self._nulls: dict[Any, list[Floats]] = {}

    def _as_measured(self, rows: Floats) -> Floats:
        return dense(unit_rows(rows)) if self._is_spherical else rows - rows[0]

    @one_blas_thread()
    def gap(self, k: int, labels: Ints | None = None) -> Gap | None:
        """None if the rows are too few."""
        if len(self._rows) < max(_LEAST_ROWS, _LEAST_ROWS_PER_CLUSTER * k):
            return None
        if k == 1 or not np.ptp(rows := self._as_measured(self._rows), axis=0).any():
            return Gap(0.0, 0.0)
        own, bar, typical = _log_cost(rows, k, labels), 0.0, 0.0
        for kind in (by_columns, by_components):
            if kind not in self._nulls:
                self._nulls[kind] = list(islice(kind(self._rows, self._rng), _N_NULLS))
            costs = [_log_cost(self._as_measured(null), k) for null in self._nulls[kind]]
            best, median = min(costs), float(np.median(costs))
            margin = _BEYOND_CHANCE * (median - best) - _NOTABLE * np.expm1(best)
            bar, typical = min(bar, best - float(margin)), min(typical, median)
            if own >= bar:
                break
        return Gap(typical - own, typical - bar)

    def beats_null(self) -> bool | None:
        """Whether the model's own clusters do."""
        used, labels = np.unique(self._labels, return_inverse=True)
        found = self.gap(len(used), labels)
        return None if found is None else found.is_clear
