"""Run the protocol that the settings name."""

import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import cast

from samecluster.errors import DataWarning
from samecluster.exact.randomness import SharedRandom
from samecluster.inputs.rows import Rows
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.protocols.dominance import deciding_column, dominance_warning
from samecluster.protocols.engine import BareFit, Engine, Fit
from samecluster.protocols.grouping import with_groups
from samecluster.protocols.v1.direct.search import Search
from samecluster.sources.base import Source


def engine_for(settings: Settings) -> Engine:
    return cast(Engine, import_module(f"samecluster.protocols.v{settings.protocol}.fitting"))


def fit_source(
    source: Source, settings: Settings, options: Options, space: Space | None = None
) -> Fit:
    fit = engine_for(settings).fit(source, settings, options, space)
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


def with_names(fit: Fit | FittedModel, rows: Rows) -> FittedModel:
    """A fit to `rows`, with what a model file says about their columns."""
    names = rows.categories(fit.model)
    fitted = FittedModel(
        fit.model,
        fit.sample,
        rows.columns,
        (),
        rows.weights_column,
        None,
        names,
        rows.groups_column,
    )
    if (column := deciding_column(fitted)) is not None:
        warnings.warn(dominance_warning(rows.shown(column)), DataWarning, stacklevel=2)
    return fitted


def released_steps(settings: Settings) -> int:
    """Protocol 1 records no count of steps: its settings fix it, or it calls an oracle once."""
    return Search(settings, SharedRandom(settings.seed)).steps if settings.method == "direct" else 1
