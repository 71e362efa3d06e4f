"""The model that replaces one that no longer holds, or that is to grow."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats, Ints
from samecluster.diagnostics.comparison import same_space
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.growth import with_new_clusters
from samecluster.diagnostics.verification.labelled_rows import NEW, LabelledRows
from samecluster.diagnostics.verification.recurrence import RETURNED, Status, cluster_verdicts
from samecluster.diagnostics.verification.succession import VACANT, inherited_names, succession
from samecluster.diagnostics.verification.units import in_units_of_the_fit
from samecluster.diagnostics.verification.verify import Evidence, Verification, fresh_fit
from samecluster.fitting.fit import fit_quietly, report_on
from samecluster.fitting.from_rows import rho_limit, with_names, with_record
from samecluster.fitting.report.recording import tempered
from samecluster.fitting.results import Fit
from samecluster.inputs.rows import Rows
from samecluster.model.ordering import renumbered
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options
from samecluster.passes.subsample import subsample
from samecluster.sources.base import Source

_MOST_ROWS = 100_000
_MOST_VALUES = 4_000_000
_COUNTED = ("inertia", "cluster_sizes", "cluster_means", "n_hidden")


@dataclass(frozen=True)
class Request:
    n_clusters: int | Literal["auto"] | None
    force: bool


def _whatever_the_order(pool: Pool, source: Source) -> Pool:
    """A sampled pool depends on the order of the rows, and no model may."""
    if pool.is_complete:
        return pool
    few = subsample(source, _MOST_ROWS, _MOST_VALUES, 0)
    counts = np.ones(len(few.weights), np.int64)
    return replace(
        pool, rows=few.rows, counts=counts, importance=tempered(few.weights), groups=None
    )


class Refitting:
    """One decision on a model, and its successor if it needs one."""

    def __init__(
        self, rows: Rows, options: Options, found: Verification, evidence: Evidence, asked: Request
    ) -> None:
        self._rows = rows
        self._options = options
        self._found = found
        self._evidence = evidence
        self._asked = asked
        self._old = old = found.fitted
        self._pool = _whatever_the_order(evidence.pool, rows.source)
        self._as_at_fit, self._conversion = in_units_of_the_fit(
            old, self._pool, evidence.columns, found.columns
        )
        self._live = np.flatnonzero([each.status != "retired" for each in found.clusters])
        self._grows = isinstance(asked.n_clusters, int) and asked.n_clusters > len(self._live)
        kinds = {each.kind for each in found.columns} & {"unit", "new categories"}
        self._is_outdated = bool(kinds) or self._as_at_fit is not self._pool or old.record is None

    def _with_status(self, pool: Pool, *statuses: Status) -> list[int]:
        k = len(self._found.clusters)
        sizes = np.bincount(self._old.model.label(pool.rows), pool.weights, k).astype(np.float64)
        verdicts = cluster_verdicts(self._old, pool, sizes, is_new=False)
        return [each.cluster for each in verdicts if each.status in statuses]

    def _starts(self) -> tuple[int, LabelledRows] | None:
        """How many clusters to fit, and where in the old space to begin; None to keep the model."""
        old, asked, pool = self._old, self._asked.n_clusters, self._as_at_fit
        must_refit = self._asked.force or self._found.verdict == "does not hold"
        count = asked if isinstance(asked, int) else len(self._live)
        if not must_refit and count == len(self._live) and asked != "auto":
            return None
        rows = LabelledRows(old, pool, self._live)
        absent = self._with_status(pool, "absent")
        if old.record is not None and self._evidence.is_enough:
            most = count if self._grows else count + len(absent)
            rows = with_new_clusters(rows, limits.MAX_CLUSTERS if asked == "auto" else most)
        if 0 < len(unmoved := np.flatnonzero(rows.ids[rows.labels] != NEW)) < len(pool):
            absent += self._with_status(pool.take(unmoved), "absent")  # new rows may hide a loss
        gone = np.flatnonzero(np.isin(rows.ids, absent))
        if len(gone) < len(rows.ids):
            rows = rows.changed(gone, [])
        if asked == "auto":
            is_same = {*rows.ids} == {*range(len(old.model.centers))} - {*old.retired}
            return None if is_same and not must_refit else (len(rows.ids), rows)
        count = max(count - self._grows * len(gone), 1)  # growing, they stay beside the others
        return count, rows.cut_to(count) if count < len(rows.ids) else rows.split_to(count)

    def _laid_out(self, centers: Floats, like: Model) -> Floats:
        """Centres like the old ones, in the units of these rows and the layout of a refit."""
        old = self._old.model
        return like.in_layout(old, self._conversion.applied(centers, old.layout))

    def _fresh(self, count: int) -> Fit:
        """In the old space, so that costs compare from refit to refit, unless that is outdated."""
        old, fit, source = self._old.model, self._evidence.refit, self._rows.source
        fit = fit if count == len(self._live) else None
        if self._is_outdated:
            return fit or fresh_fit(source, old, count, self._options)
        if fit and same_space(old, fit.model):
            return fit
        settings = replace(old.settings, init=None, n_clusters=count)
        return fit_quietly(source, settings, self._options, old.space)

    def _warm(self, starts: LabelledRows, fresh: Model) -> Fit | None:
        """From the old centres. An earlier protocol borrows the steps of the first that has them.

        Only a plain refresh of such a model goes without, so that it gives what its release gave.
        """
        old, own = self._old.model, fresh.settings
        has_starts = "init" in own.terms.settings
        if own.method == "coreset" or not own.goal.is_mean or len(starts.ids) != own.n_clusters:
            return None
        if not has_starts and self._asked == Request(None, False):
            return None
        settings = replace(own, init="given", protocol=own.protocol if has_starts else None)
        options = replace(self._options, start=self._laid_out(old.space.undo(starts.points), fresh))
        fit = fit_quietly(self._rows.source, settings, options, fresh.space)
        if has_starts:
            return fit
        sample = replace(fit.sample, trace={})
        return replace(fit, model=replace(fit.model, settings=own), sample=sample)

    def _held(self, starts: LabelledRows, refit: Fit) -> Fit:
        """The starts as they are, so that a cluster which nothing touched keeps its very centre."""
        old = self._old.model
        centers = old.space.undo(starts.points)
        centers = np.where(starts.ids[:, None] == NEW, centers, old.centers[starts.ids])
        points = None if old.projection is None else starts.points
        model = replace(refit.model, centers=centers, projected_centers=points)
        cost = max(self._cost_over(model, refit.unrounded), 1.0)
        sample = replace(refit.sample, rounding_cost=cost, rho=None, same_id=None)
        return replace(refit, model=model, sample=sample, twin=None)

    def _cost_over(self, model: Model, rival: Model) -> float:
        """On these rows, in the space of `model`."""
        goal = model.settings.goal
        distances = (
            goal.typical_distance(each.nearest(self._pool.rows)[1], self._pool.weights)
            for each in (model, model.with_centers_of(rival))
        )
        return goal.cost_over(*distances)

    def _order(self, fit: Fit) -> Ints:
        labels = fit.model.label(self._pool.rows)
        return succession(self._old, self._as_at_fit, labels, len(fit.model.centers))

    def _fit(self, count: int, starts: LabelledRows) -> Fit:
        """The first of these that costs little more than the next: held, warm and fresh centres."""
        allowed = self._found.tolerance / 2
        fit = self._fresh(count)
        warm = self._warm(starts, fit.model)
        if warm and (self._grows or self._cost_over(warm.unrounded, fit.unrounded) <= 1 + allowed):
            fit = warm
        # Only a fit hides the centre of a cluster of one row.
        shows_row = any(len(starts.members[j]) < 2 for j in np.flatnonzero(starts.ids == NEW))
        is_asked = self._asked.n_clusters is not None and len(starts.ids) == count
        if self._is_outdated or shows_row or not is_asked:
            return fit
        held = self._held(starts, fit)
        is_cheap = held.sample.rounding_cost <= self._found.recorded_ratio + allowed
        saves_ids = self._grows and len(self._order(held)) < len(self._order(fit))
        return held if saves_ids or (is_cheap and not self._asked.force) else fit

    def _with_vacant(self, model: Model, vacant: Ints, retired: Ints) -> Model:
        """`model`, and then those old centres. A retired one that would draw rows is closed."""
        centers = self._laid_out(self._old.model.centers[vacant], model)
        first, count = len(model.centers), len(model.centers) + len(vacant)
        components = points = None
        if model.projection is not None:
            components = len(model.projection)
            points = np.vstack([model.points, model.space.place(centers)])
        model = replace(
            model,
            settings=replace(model.settings, n_clusters=count, n_components=components),
            centers=np.vstack([model.centers, centers]),
            projected_centers=points,
        )
        drawn = np.bincount(model.label(self._pool.rows), self._pool.weights, count)
        is_busy = drawn[first:] >= RETURNED * drawn.mean()
        is_closed = np.isin(vacant, retired) & (is_busy | np.isin(vacant, self._old.model.closed))
        return replace(model, closed=tuple((first + np.flatnonzero(is_closed)).tolist()))

    def _in_order(self, fit: Fit, order: Ints) -> FittedModel:
        old, first = self._old, len(fit.model.centers)
        vacant = np.flatnonzero(order == VACANT)
        retired = vacant[np.isin(vacant, old.retired)] if self._grows else vacant
        model = self._with_vacant(fit.model, vacant, retired) if len(vacant) else fit.model
        model, counted = report_on(self._rows.source, model, self._options)
        sample = replace(fit.sample, **{name: getattr(counted, name) for name in _COUNTED})
        # Where a cluster was tells whether a later one is its return.
        sample.cluster_means[first:] = self._laid_out(old.sample.cluster_means[vacant], model)
        order[vacant] = first + np.arange(len(vacant))
        new = renumbered(FittedModel(model, sample, twin=None if len(vacant) else fit.twin), order)
        return replace(
            with_names(new, self._rows, warn=not len(vacant)),
            ancestors=old.lineage,
            names=old.names and inherited_names(old.names, len(order)),
            retired=tuple(retired.tolist()),
            offered=old.offered if old.columns or not self._rows.columns else None,
            rho_limit=rho_limit(self._options),
        )

    def moved(self, new: FittedModel) -> tuple[int, ...]:
        """Judged without the rows of new clusters, which would pull the nearest old mean."""
        survivors = np.setdiff1d(np.arange(len(self._found.clusters)), new.retired)
        stayed = np.flatnonzero(np.isin(new.model.label(self._pool.rows), survivors))
        moved = self._with_status(self._pool.take(stayed), "moved", "absent") if len(stayed) else []
        return tuple(j for j in moved if j in survivors)

    def successor(self) -> FittedModel | None:
        """None if the old model is to stay."""
        if (starts := self._starts()) is None:
            return None
        fit = self._fit(*starts)
        return with_record(self._in_order(fit, self._order(fit)), self._rows.source)
