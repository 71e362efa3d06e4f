"""The model that replaces one that no longer holds, or that is to grow."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samecluster import limits
from samecluster.arrays import Floats, Ints, Labels
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.diagnostics.verification.growth import Growth
from samecluster.diagnostics.verification.recurrence import Status, cluster_verdicts
from samecluster.diagnostics.verification.succession import VACANT, Succession, succession
from samecluster.diagnostics.verification.units import in_units_of_the_fit
from samecluster.diagnostics.verification.verify import Evidence, Verification, fresh_fit
from samecluster.errors import InputError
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
_COUNTED = ("inertia", "cluster_sizes", "cluster_means")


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


def _with_vacant(model: Model, centers: Floats) -> Model:
    """`model`, with these centres after its own."""
    components = None if model.projection is None else len(model.projection)
    count = len(model.centers) + len(centers)
    points = None
    if model.projection is not None:
        points = np.vstack([model.points, model.space.place(centers)])
    return replace(
        model,
        settings=replace(model.settings, n_clusters=count, n_components=components),
        centers=np.vstack([model.centers, centers]),
        projected_centers=points,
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
        self._old = found.fitted
        self._pool = _whatever_the_order(evidence.pool, rows.source)
        self._as_at_fit, self._conversion = in_units_of_the_fit(
            self._old, self._pool, evidence.columns, found.columns
        )
        self._n_before = sum(each.status != "retired" for each in found.clusters)

    def _statuses(self, pool: Pool) -> list[Status]:
        k = len(self._found.clusters)
        sizes = np.bincount(self._old.model.label(pool.rows), pool.weights, k).astype(np.float64)
        return [each.status for each in cluster_verdicts(self._old, pool, sizes, is_new=False)]

    def _live(self) -> Ints:
        statuses = [each.status for each in self._found.clusters]
        if self._as_at_fit is not self._pool:
            statuses = self._statuses(self._as_at_fit)
        return np.flatnonzero([status not in ("absent", "retired") for status in statuses])

    def _moved(self, labels: Labels, ids: Succession) -> tuple[int, ...]:
        """Judged without the rows of new clusters, which would pull the nearest old mean."""
        if not ids.survivors:
            return ()
        stayed = np.flatnonzero(np.isin(labels, ids.order[list(ids.survivors)]))
        statuses = self._statuses(self._pool.take(stayed))
        return tuple(j for j in ids.survivors if statuses[j] in ("moved", "absent"))

    def _laid_out(self, centers: Floats, like: Model) -> Floats:
        """Centres like the old ones, in the units of these rows and the layout of a refit."""
        old = self._old.model
        return like.in_layout(old, self._conversion.applied(centers, old.layout))

    def _starts(self) -> tuple[int, Floats] | None:
        """How many clusters to fit, and where in the old space to begin; None to keep the model."""
        asked = self._asked.n_clusters
        must_refit = self._asked.force or self._found.verdict == "does not hold"
        count = asked if isinstance(asked, int) else self._n_before
        if not must_refit and count == self._n_before and asked != "auto":
            return None
        live = self._live()
        if count < len(live) and asked not in (None, "auto"):
            raise InputError(
                f"n_clusters={count} is below the {len(live)} clusters that still have rows, and "
                "dropping one would shift the ids after it. Fit afresh, and line the new model up "
                "with this one by `order`."
            )
        growth = Growth(self._old, self._as_at_fit, live, self._options.n_jobs)
        has_grown = False
        if self._old.record is not None and self._evidence.is_enough:
            room = limits.MAX_CLUSTERS - len(self._found.clusters) + len(live)
            has_grown = growth.take_up_new_rows(room if asked == "auto" else count)
        if asked == "auto":
            return (len(growth.points), growth.points) if must_refit or has_grown else None
        if self._starts_warm():
            growth.split_to(count)
        return count, growth.points

    def _starts_warm(self) -> bool:
        """A start needs a protocol that knows one, and a plain refresh keeps the model's own."""
        settings = self._old.model.settings
        is_plain = self._asked == Request(None, False)
        may_start = "init" in settings.terms.settings or not is_plain
        return may_start and settings.method != "coreset"

    def _fit(self, count: int, starts: Floats) -> Fit:
        """From the old centres, which keeps most ids, unless a fresh fit is clearly better."""
        old = self._old.model
        source = self._rows.source
        fresh = self._evidence.refit
        if fresh is None or count != self._n_before:
            fresh = fresh_fit(source, old, count, self._options)
        if not self._starts_warm() or len(starts) != count:
            return fresh
        kinds = {each.kind for each in self._found.columns}
        is_converted = self._as_at_fit is not self._pool
        is_outdated = is_converted or self._old.record is None or kinds & {"unit", "new categories"}
        prepared = fresh.model if is_outdated else old
        components = None if prepared.projection is None else len(prepared.projection)
        settings = replace(
            old.settings, init="given", n_clusters=count, n_components=components, protocol=None
        )
        options = replace(self._options, start=self._laid_out(old.space.lift(starts), prepared))
        warm = fit_quietly(source, settings, options, prepared.space)
        if self._cost_over(warm.unrounded, fresh.unrounded) > 1 + self._found.tolerance / 2:
            return fresh
        if is_outdated or self._asked.force or self._asked.n_clusters is None:
            return warm
        return self._only_grown(warm, starts) or warm

    def _cost_over(self, model: Model, rival: Model) -> float:
        """On these rows, in the space of `model`."""
        goal = model.settings.goal
        distances = (
            goal.typical_distance(each.nearest(self._pool.rows)[1], self._pool.weights)
            for each in (model, model.with_centers_of(rival))
        )
        return goal.cost_over(*distances)

    def _only_grown(self, warm: Fit, starts: Floats) -> Fit | None:
        """The old centres as they are, beside the new ones, if that is about as good as a refit."""
        old = self._old.model
        own = old.distance.nearest(starts)[0]
        is_old = (starts == old.points[own]).all(axis=1)
        centers = np.where(is_old[:, None], old.centers[own], old.space.lift(starts))
        points = None if old.projection is None else starts
        model = replace(warm.model, centers=centers, projected_centers=points)
        cost = self._cost_over(model, warm.unrounded)
        if cost > self._found.recorded_ratio + self._found.tolerance / 2:
            return None
        sample = replace(warm.sample, rounding_cost=max(cost, 1.0), rho=None, same_id=None)
        return self._reported(replace(warm, model=model, sample=sample))

    def _reported(self, fit: Fit) -> Fit:
        """A fit whose centres were changed, with what these rows say about them."""
        model, sample = report_on(self._rows.source, fit.model, self._options)
        counted = {name: getattr(sample, name) for name in _COUNTED}
        return replace(fit, model=model, sample=replace(fit.sample, **counted))

    def _in_order(self, fit: Fit, ids: Succession) -> FittedModel:
        old = self._old
        order = ids.order.copy()
        if ids.vacant:
            vacant = self._laid_out(old.model.centers[list(ids.vacant)], fit.model)
            order[order == VACANT] = len(fit.model.centers) + np.arange(len(vacant))
            fit = self._reported(replace(fit, model=_with_vacant(fit.model, vacant)))
        new = FittedModel(fit.model, fit.sample)
        return replace(
            with_names(renumbered(new, order), self._rows, warn=not ids.vacant),
            ancestors=old.lineage,
            names=ids.names(old.names),
            retired=ids.vacant,
            offered=old.offered if old.columns or not self._rows.columns else None,
            rho_limit=rho_limit(self._options),
        )

    def successor(self) -> tuple[FittedModel, Succession, tuple[int, ...]] | None:
        """The new model, its ids, and those that moved; None if the old one is to stay."""
        if (starts := self._starts()) is None:
            return None
        fit = self._fit(*starts)
        labels = fit.model.label(self._pool.rows)
        may_grow = self._asked.n_clusters == "auto"
        ids = succession(self._old, self._as_at_fit, labels, starts[0], may_grow)
        return (
            with_record(self._in_order(fit, ids), self._rows.source),
            ids,
            self._moved(labels, ids),
        )
