"""A fit to a user's rows, with the names, warnings and record that its file will hold."""

from dataclasses import replace

from samecluster.fitting.fit import fit_source
from samecluster.fitting.given_start import GivenStart
from samecluster.fitting.report.doubts import warn_of_doubts
from samecluster.fitting.report.recording import record_of
from samecluster.fitting.results import Fit
from samecluster.inputs.rows import Rows
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.pooling.rows import PooledRows
from samecluster.pooling.sites import with_sites
from samecluster.sources.base import Source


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
        twin=fit.twin,
        reading=rows.reading,
    )
    if warn:
        warn_of_doubts(fit, fitted, rows)
    return fitted


def rho_limit(options: Options) -> float | None:
    return float(options.rho) if options.is_rho_asked or options.rho != Options.rho else None


def with_record(fitted: FittedModel, source: Source) -> FittedModel:
    """`fitted`, with what later rows will be compared with."""
    return replace(fitted, record=record_of(source, fitted.model, fitted.sample))


def fit_rows(
    rows: Rows, settings: Settings, options: Options, start: GivenStart
) -> tuple[Fit, FittedModel]:
    """The fit that a user asked for, and all that its file will hold."""
    running = rows.options(start.options(options))
    fit = fit_source(rows.source, rows.settle(settings), running)
    if isinstance(rows, PooledRows):
        fit = with_sites(rows, fit, replace(running, estimate_rho=False))
    fitted = replace(with_names(fit, rows), ancestors=start.ancestors, rho_limit=rho_limit(options))
    return fit, with_record(fitted, rows.source)
