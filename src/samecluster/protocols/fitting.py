"""Run the protocol that the settings name."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import cast

from samecluster.errors import DataWarning
from samecluster.exact.randomness import SharedRandom
from samecluster.inputs.rows import Rows
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.protocols.doubts import warn_of_doubts
from samecluster.protocols.engine import BareFit, Engine, Fit
from samecluster.protocols.grouping import with_groups
from samecluster.protocols.outliers import with_outlier_risk
from samecluster.protocols.recording import record_of
from samecluster.protocols.starting import Start
from samecluster.protocols.v1.direct.search import Search
from samecluster.sources.base import Source


def engine_for(settings: Settings) -> Engine:
    return cast(Engine, import_module(f"samecluster.protocols.v{settings.protocol}.fitting"))


def fit_source(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Fit:
    fit = engine_for(settings).fit(source, settings, options, space or options.start_space)
    fit = with_outlier_risk(source, fit)
    return with_groups(source, fit) if options.grouped else fit


def fit_quietly(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Fit:
    """Fit rows that the user never saw, so that a warning about them would only confuse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return fit_source(source, settings, options, space)


def bare_fits_quietly(
    source: Source, settings: Settings, options: Options, tie_margin: float
) -> Iterator[BareFit]:
    fits = engine_for(settings).bare_fits(source, settings, options, tie_margin)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        first = next(fits)
    yield first
    yield from fits


def with_names(fit: Fit | FittedModel, rows: Rows, warn: bool = True) -> FittedModel:
    """A fit, with what a model file says about the columns. To `warn`, it must be to all `rows`."""
    fitted = FittedModel(
        fit.model,
        fit.sample,
        rows.columns,
        weights_column=rows.weights_column,
        categories=rows.categories(fit.model),
        groups_column=rows.groups_column,
        by_value=rows.by_value(),
        offered=rows.offered,
    )
    if warn:
        warn_of_doubts(fit, fitted, rows)
    return fitted


def rho_limit(options: Options) -> float | None:
    return None if options.rho == Options.rho else float(options.rho)


def with_record(fitted: FittedModel, source: Source) -> FittedModel:
    """`fitted`, with what later rows will be compared with. It takes one pass."""
    return replace(fitted, record=record_of(source, fitted.model, fitted.sample))


def fit_rows(
    rows: Rows, settings: Settings, options: Options, start: Start
) -> tuple[Fit, FittedModel]:
    """The fit that a user asked for, and all that its file will hold."""
    fit = fit_source(rows.source, rows.settle(settings), rows.options(start.options(options)))
    fitted = replace(with_names(fit, rows), ancestors=start.ancestors, rho_limit=rho_limit(options))
    return fit, with_record(fitted, rows.source)


def released_steps(settings: Settings) -> int:
    """Protocol 1 records no count of steps: its settings fix it, or it calls an oracle once."""
    return Search(settings, SharedRandom(settings.seed)).steps if settings.method == "direct" else 1
