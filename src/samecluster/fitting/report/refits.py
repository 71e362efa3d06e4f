"""What a fit estimates of itself, from rows held in bounded memory. It decides no model.

A fit to a third of the rows differs from the fit to all as much as an independent sample's does:
the variances are 3/n − 1/n and 1/n + 1/n. So such fits show how many rows would keep their id.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samecluster.arrays import Floats, Matrix
from samecluster.exact.sparse import canonical
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.report.certainty import count_kept, curves_from
from samecluster.fitting.report.early_stopping import excess_cost, warn_of_lost_gain
from samecluster.fitting.report.holding import few_rows, held_rows
from samecluster.fitting.results import Fit
from samecluster.fitting.search.result import Unrounded
from samecluster.model.certainty import MARGINS
from samecluster.model.distance import Distance
from samecluster.model.ordering import match_centers
from samecluster.model.steadiness import same_id_with
from samecluster.passes.groups import count_groups, group_noise
from samecluster.passes.subsample import Subsample
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk
from samecluster.sources.blas import one_blas_thread
from samecluster.sources.views import MappedSource

_MOST_DRAWN = 0.8  # of those rows; the rest are labelled by both fits
_LABELLED_ROWS = 2_000
# With few rows or groups a cluster, noise decides both fits, and a third shares its noise with the
# whole. So the share is raised to a power, which is fitted to measured pairs.
_SHARED_NOISE_UNITS, _MOST_SHARED_NOISE = 8.0, 0.35


@dataclass(frozen=True)
class _Resample:
    rows: Matrix
    weights: Floats
    others: Matrix
    other_weights: Floats
    noise: float = 1.0  # its variance, over that between two independent samples


def _thirds_of_rows(prepared: Prepared, kept: Subsample, found: Unrounded) -> Iterator[_Resample]:
    """Thirds of all rows, or as near as memory allows. Counts are drawn copy by copy."""
    facts = prepared.facts
    weights = np.ldexp(kept.weights, -facts.weight_exponent)
    held = min(float(weights.sum()) / float(facts.weight), 1.0)
    drawn = min(1 / (3 * held), _MOST_DRAWN)
    # A row is held with all of its copies, so the noise of holding follows the distinct rows.
    noise = ((1 - held) * prepared.effective_rows / len(weights) + (1 / drawn - 1) / held) / 2
    is_counted = (
        facts.are_counts(prepared.options.weight_kind) or facts.squared_weight == facts.weight
    )
    copies = (
        np.clip(np.rint(weights), 1, 1e15).astype(np.int64)
        if is_counted
        else np.ones(len(weights), np.int64)
    )
    k, refits = prepared.settings.n_clusters, found.refits
    work = float(kept.sizes.sum() + 20 * len(weights)) * drawn * (k + 10)
    work += 10 * k * (k + kept.rows.shape[1])
    for refit in range(int(np.clip(refits.work // work, refits.least, refits.most))):
        taken = np.random.default_rng(refit).binomial(copies, drawn)
        inside = np.flatnonzero(taken)
        shares = np.rint(kept.weights * (taken / copies))
        others = few_rows(kept.rows, kept.weights - shares, _LABELLED_ROWS)
        yield _Resample(kept.rows[inside], shares[inside], *others, noise)


def _third_of_groups(third: int, chunk: Chunk) -> Chunk:
    assert chunk.groups is not None
    is_in = (3 * group_noise(chunk.groups, "thirds")).astype(np.int64) == third
    return chunk._replace(weights=is_in * (1.0 if chunk.weights is None else chunk.weights))


def _thirds_of_groups(prepared: Prepared) -> Iterator[_Resample]:
    """Each third of the groups. Where memory thins one, the estimate errs low."""
    data = prepared.data
    sources = (
        MappedSource(data.source, partial(_third_of_groups, third), len(data.low), True)
        for third in range(3)
    )
    thirds = [held_rows(source, prepared, 1 / 3) for source in sources]
    thirds = [third for third in thirds if len(third.weights)]
    for own, other in zip(thirds, thirds[1:] + thirds[:1], strict=True):
        if own is not other:
            yield _Resample(
                own.rows, own.weights, *few_rows(other.rows, other.weights, _LABELLED_ROWS)
            )


def estimate_same_id(
    prepared: Prepared, kept: Subsample, found: Unrounded, points: Floats
) -> tuple[float | None, list[Floats]]:
    """None if the rows or groups are too few to part. Also each refit's counts, for certainty."""
    grouped, jobs = prepared.options.grouped, prepared.options.n_jobs
    parts = _thirds_of_groups(prepared) if grouped else _thirds_of_rows(prepared, kept, found)
    fitted = Distance(prepared.space, points)
    assert found.refit is not None
    shares, counts, noise = [], [], 1.0
    for part in parts:
        if not (part.weights.any() and part.other_weights.any()):
            continue
        weights = None if (part.weights == 1).all() else part.weights
        source = ArraySource(part.rows, weights, jobs)
        other = Distance(prepared.space, found.refit(replace(prepared.data, source=source)))
        ours, theirs = (each.roughly_nearest(part.others)[0] for each in (fitted, other))
        shares.append(np.average(ours == theirs, weights=part.other_weights))
        squared = ArraySource(canonical(part.others), None, jobs).map_rows(fitted.to_all)
        counts.append(count_kept(squared, ours, ours == theirs, part.other_weights))
        noise = part.noise
    if not shares:
        return None, []
    units = count_groups(prepared.data.source) if grouped else prepared.effective_rows
    exponent = 1 + min(_SHARED_NOISE_UNITS * len(points) / units, _MOST_SHARED_NOISE)
    return round(same_id_with(float(np.mean(shares)) ** exponent, noise), 3), counts


def _kept_by_roundings(prepared: Prepared, kept: Subsample, fit: Fit) -> float:
    """The share of rows that two different roundings of the same centres give one id."""
    rows, weights = few_rows(kept.rows, kept.weights, _LABELLED_ROWS)
    rounded = (
        fit.model.points
        if fit.model.projection is not None
        else prepared.space.place(fit.model.centers)
    )
    ours, theirs = (
        Distance(prepared.space, points).roughly_nearest(rows)[0]
        for points in (fit.unrounded.points, rounded)
    )
    if fit.coreset is not None:  # the oracle numbers its centres afresh
        ours = match_centers(fit.unrounded.points, rounded)[1].astype(np.int32)[ours]
    return float(np.average(ours == theirs, weights=weights) ** np.sqrt(2))


@one_blas_thread()  # after a small product, BLAS's own threads would spin all through the next pass
def with_refits(prepared: Prepared, found: Unrounded, fit: Fit) -> Fit:
    sample, model = fit.sample, fit.model
    rho = 1.0 if fit.risk is None else fit.risk.rho()
    if found.are_rows:
        # Every id stays if another sample holds the same few rows, and none is counted on if not.
        same_id: float | None = round(1 - rho, 3) if len(model.centers) > 1 else 1.0
        level = np.full((len(model.centers), len(MARGINS)), same_id)
        return replace(fit, sample=replace(sample, same_id=same_id, certainty=level))
    if not prepared.options.estimate_rho:
        return fit
    kept, points = held_rows(prepared.data.source, prepared), found.model.points
    same_id, counts = estimate_same_id(prepared, kept, found, points)
    if prepared.settings.steps.rounding is None:
        sample = replace(sample, rounding_cost=excess_cost(prepared, kept, points))
        if prepared.settings.init is None:
            warn_of_lost_gain(prepared, kept, points)
    elif model.is_rounded and same_id is not None:
        same_id = round(1 - rho + rho * same_id * _kept_by_roundings(prepared, kept, fit), 3)
    if same_id is None:
        return replace(fit, sample=sample)
    curves = curves_from(counts, same_id, sample.independent_rows / len(points))
    if fit.coreset is not None:  # the oracle numbers its centres afresh
        curves = curves[match_centers(model.points, points)[1]]
    return replace(fit, sample=replace(sample, same_id=same_id, certainty=curves))
