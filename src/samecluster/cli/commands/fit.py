"""`samecluster fit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from samecluster.atomic import keep_earlier
from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import may_overwrite, output_option
from samecluster.cli.flags import given
from samecluster.cli.output import note, say, say_json
from samecluster.cli.settings_options import asked_settings, rho_option, settings_options
from samecluster.cli.summaries import model_summary, say_model
from samecluster.errors import InputError

if TYPE_CHECKING:
    from samecluster.model.replicable import Model
    from samecluster.sources.base import Source


def _same_id(first: "Model", second: "Model", source: "Source") -> float:
    from samecluster.diagnostics.measures.agreement import migration_table, same_id_share
    from samecluster.model.placing import readable

    return same_id_share(migration_table(readable(source, second.space), first, second))


@click.command()
@data_argument
@output_option("model", "Write the model to this JSON file.", "MODEL")
@settings_options
@rho_option
@data_options
def fit(data: tuple[str, ...], output: str | None, n_jobs: int | None, **asked: Any) -> None:
    """Fit a model to DATA: files, a folder, a glob, - for standard input, or summaries."""
    # The steps of an estimator's `fit`, without its labels or the wait for scikit-learn's import.
    from samecluster.fitting.from_rows import fit_rows
    from samecluster.fitting.report.advice import replicability_advice
    from samecluster.inputs.files import FileRows
    from samecluster.inputs.opening import open_rows
    from samecluster.inputs.rows import ColumnRequest
    from samecluster.model.formats import write_model
    from samecluster.model.settings import Options

    settings, start, like = asked_settings()
    weight_kind = asked["weight_kind"] or (like.sample.weight_kind if like else "auto")
    options = Options.asking(asked["rho"], weight_kind, n_jobs)
    wanted = start.wanted(settings)
    if like is not None:
        if start.fitted and like.columns and start.columns not in (None, like.columns):
            raise InputError("The files of --like and --init must have the same columns, in order.")
        wanted = replace(ColumnRequest.by(like), takes_summaries=True)
    with open_rows(files_of(data, "Fitting"), None, n_jobs, wanted) as rows:
        result, fitted = fit_rows(rows, settings, options, start)
        same_id = None
        if like is not None and not result.model.is_rounded:
            same_id = _same_id(like.model, result.model, rows.source)
    if output is not None:
        for earlier in filter(None, (like, start.fitted)):
            if copy := keep_earlier(output, earlier.model.fingerprint):
                note(f"The earlier model is kept in {copy}.")
                break
        write_model(fitted, output, may_overwrite())
    if advice := replicability_advice(result, options):
        note(advice, "Warning")
    matches = None if like is None else like.model.fingerprint == result.model.fingerprint
    fitted = replace(fitted, columns=rows.shown_names)
    if given("json"):
        extras = {
            "n_dropped": rows.table.n_dropped if isinstance(rows, FileRows) else 0,
            "matches_like": matches,
            "same_id_as_like": same_id,
        }
        say_json(model_summary(fitted) | extras)
        return
    say_model(fitted)
    if same_id is not None and not matches:
        say(
            f"\nThe --like model gives {same_id:.1%} of these rows the same id. Its bits differ, "
            "as those of unrounded fits to two samples do."
        )
    elif matches is not None:
        say(f"\nThis model is {'identical to' if matches else 'different from'} the --like model.")
