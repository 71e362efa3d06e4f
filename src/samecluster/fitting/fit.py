"""The whole fit, for every method and protocol."""

from collections.abc import Iterator
from dataclasses import replace

from samecluster.errors import quietly
from samecluster.fitting.coreset.oracle import require_usable_oracle
from samecluster.fitting.hiding import blurred, lone_clusters
from samecluster.fitting.preparation.prepare import prepare
from samecluster.fitting.report.describing import describe
from samecluster.fitting.report.report import report
from samecluster.fitting.results import Fit, UnreportedFit
from samecluster.fitting.rounding.choosing import round_centers
from samecluster.fitting.search.choosing import search
from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.sources.base import Source


def fit_source(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Fit:
    """Fit the rows. Passing the `space` of an earlier model keeps all that it learnt."""
    require_usable_oracle(settings, options.oracle)
    prepared = prepare(source, settings, options, space or options.start_space)
    unrounded = search(prepared)
    rounded = round_centers(prepared, unrounded)
    return report(prepared, unrounded, rounded)


def fit_quietly(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Fit:
    with quietly():
        return fit_source(source, settings, options, space)


def unrounded_fit(source: Source, settings: Settings, options: Options) -> Model:
    with quietly():
        return search(prepare(source, settings, options, options.start_space)).model


def unreported_fits(
    source: Source, settings: Settings, options: Options, tie_margin: float
) -> Iterator[UnreportedFit]:
    """Fit and round, with no report. Yields the model alone, and then with any targets.

    Choices that lost by less than `tie_margin`, in units of shared noise, get targets too.
    """
    require_usable_oracle(settings, options.oracle)
    options = replace(options, estimate_rho=False, always_round=True)
    with quietly():
        prepared = prepare(source, settings, options)
        unrounded = search(prepared)
        rounded = round_centers(prepared, unrounded)
    model = blurred(prepared, rounded.model, lone_clusters(prepared, rounded.model))
    yield UnreportedFit(model, unrounded.model)
    yield UnreportedFit(model, unrounded.model, rounded.targets(tie_margin))


def report_on(source: Source, model: Model, options: Options) -> tuple[Model, SampleReport]:
    """A model from elsewhere, unprojected on these rows if need be, and their report on it."""
    return describe(prepare(source, model.settings, options, model.space, is_to_fit=False), model)
