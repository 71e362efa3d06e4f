"""What a pooled fit says about its sites."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from samecluster.errors import DataWarning, InputError
from samecluster.fitting.fit import unrounded_fit
from samecluster.fitting.results import Fit
from samecluster.model.settings import Options
from samecluster.pooling.rows import PooledRows
from samecluster.sources.base import Chunk, PartSource

_REFITTED_ROWS, _REFITS = 500_000, (5, 20)  # in all refits, and the limits on their number
# A unit changes a column's mean and deviation alike, which another mix of people seldom does.
_SHAPE_TOLERANCE = 0.5  # on the ratio of the two
_LEAST_FACTOR, _LEAST_STEADY_FACTOR = 4.0, 1.5  # the second, if the mean is over 2 deviations


def _same_ids_without(
    rows: PooledRows, chunks: list[Chunk], fit: Fit, options: Options
) -> dict[str, float | None]:
    """Of many sites, only those that hold most of some cluster are worth a refit."""
    names, k = list(rows.sites), len(fit.model.centers)
    held = [np.bincount(fit.unrounded.label(x.rows), x.weights, k) for x in chunks]
    holds = (held / np.maximum(np.sum(held, axis=0), 1e-300)).max(axis=1)
    every, weights = (np.concatenate([each[part] for each in chunks]) for part in (0, 1))
    labels, n_refits = fit.unrounded.label(every), np.clip(_REFITTED_ROWS // len(every), *_REFITS)
    found: dict[str, float | None] = dict.fromkeys(sorted(names))
    for site in np.argsort(-holds, kind="stable")[:n_refits]:
        others = rows.parts[:site] + rows.parts[site + 1 :]
        with suppress(InputError):  # the other sites may be too few for any fit
            source = PartSource(others, every.shape[1], options.n_jobs)
            is_same = unrounded_fit(source, fit.model.settings, options).label(every) == labels
            found[names[site]] = round(float(np.average(is_same, weights=weights)), 3)
    return found


def _warn_of_unit(rows: PooledRows, chunks: list[Chunk], column: int) -> None:
    """Each site is set against the most typical one, or of two against the larger."""
    found = {}
    for name, chunk in sorted(zip(rows.sites, chunks, strict=True), key=lambda x: -x[1].n_rows):
        own = chunk._replace(rows=chunk.rows[:, column])
        values, weights, _ = own.take(np.flatnonzero(~np.isnan(own.rows)))
        if len(values) and np.ptp(values) > 0:
            mean = np.average(values, weights=weights)
            deviation = np.sqrt(np.average(np.square(values - mean), weights=weights))
            found[name] = np.log(np.hypot(mean, deviation)), mean / deviation
    usual = min(
        found, key=lambda x: sum(abs(found[x][0] - y[0]) for y in found.values()), default=""
    )
    for name, (size, shape) in found.items():
        factor, usual_shape = np.exp(size - found[usual][0]), found[usual][1]
        least = _LEAST_STEADY_FACTOR if abs(usual_shape) > 2 else _LEAST_FACTOR
        room = _SHAPE_TOLERANCE * max(abs(shape), abs(usual_shape), 1)
        if max(factor, 1 / factor) > least and abs(shape - usual_shape) < room:
            warnings.warn(
                f"Column {rows.shown(column)} may be in another unit at {name!r}: its values are "
                f"about {factor:.3g} times those at {usual!r}. If so, convert it there.",
                DataWarning,
                stacklevel=5,
            )


def with_sites(rows: PooledRows, fit: Fit, options: Options) -> Fit:
    """The fit, with the sites' own counts, and with how much it depends on each."""
    sites, chunks = rows.sites.values(), [chunk for part in rows.parts for chunk in part()]
    for column in np.setdiff1d(range(fit.model.n_columns), rows.categorical).tolist():
        _warn_of_unit(rows, chunks, column)
    sample = replace(
        fit.sample,
        n_rows=sum(each.n_rows for each in sites),
        n_groups=sum(each.n_subjects or each.n_rows for each in sites) if rows.is_grouped else None,
        rho_bound=None,  # the proof is for real rows
        same_id_without=_same_ids_without(rows, chunks, fit, options),
    )
    return replace(fit, sample=sample)
