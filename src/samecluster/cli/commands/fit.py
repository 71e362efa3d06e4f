"""`samecluster fit`."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.destinations import Output
from samecluster.cli.file_kinds import MODEL
from samecluster.cli.output import json_option, note, say, say_json
from samecluster.cli.settings_options import (
    SettingsRequest,
    rho_option,
    settings_options,
    weight_kind_option,
)
from samecluster.cli.summaries import model_summary, say_model
from samecluster.errors import InputError

if TYPE_CHECKING:
    from samecluster.protocols.starting import Start


def _init_option(command: Callable[..., None]) -> Callable[..., None]:
    """Pass the flag to `command` as `start`, whose number of centres stands in for -k."""

    @click.option(
        "--init",
        metavar="FILE",
        help="Grow cluster j from centre j of a model, with its preparation, or of a table.",
    )
    @wraps(command)
    def with_start(*, init: str | None, **others: Any) -> None:
        from samecluster.protocols.starting import Start

        start = Start.of(init)
        if start.centers is not None and others["n_clusters"] is None:
            others["n_clusters"] = len(start.centers)
        command(start=start, **others)

    return with_start


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=Output(MODEL), metavar="MODEL", help="Write the model to this JSON file."
)
@_init_option
@settings_options
@rho_option
@weight_kind_option
@data_options
@json_option
def fit(
    data: tuple[str, ...],
    output: str | None,
    request: SettingsRequest,
    start: "Start",
    rho: float,
    weight_kind: str | None,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Fit a model to DATA: files, a folder, a glob, or - for standard input."""
    # The steps of an estimator's `fit`, without its labels or the wait for scikit-learn's import.
    from samecluster.inputs.files import FileRows
    from samecluster.inputs.opening import open_rows
    from samecluster.inputs.rows import ColumnRequest
    from samecluster.model.formats import write_model
    from samecluster.model.settings import Options
    from samecluster.protocols.advice import replicability_advice
    from samecluster.protocols.fitting import fit_rows
    from samecluster.protocols.starting import Start

    like = request.like
    options = Options(
        rho, weight_kind or (like.sample.weight_kind if like else "auto"), reading.jobs
    )
    settings = request.settings
    if start.centers is None and settings.init is not None:  # like a model that had a start
        start = Start.of(like)
    elif start.centers is not None:
        is_named = click.get_current_context().params["protocol"] is not None
        protocol = settings.protocol if is_named else None
        settings = replace(settings, init=start.setting, protocol=protocol)
    settings = start.settings(settings)
    wanted = start.wanted(settings)
    if like is not None:
        if like.columns and start.columns not in (None, like.columns):
            raise InputError("The files of --like and --init must have the same columns, in order.")
        wanted = ColumnRequest.by(like)
    with open_rows(reading.files(data, "Fitting", output), None, reading.jobs, wanted) as rows:
        assert isinstance(rows, FileRows)
        result, fitted = fit_rows(rows, settings, options, start)
    if output is not None:
        write_model(fitted, output)
    if advice := replicability_advice(result, rho):
        note(advice, "Warning")
    matches = None if like is None else like.model.fingerprint == result.model.fingerprint
    fitted = replace(fitted, columns=rows.shown_names)
    if as_json:
        extras = {"n_dropped": rows.table.n_dropped, "matches_like": matches}
        say_json(model_summary(fitted) | extras)
        return
    say_model(fitted)
    if matches is not None:
        say(f"\nThis model is {'identical to' if matches else 'different from'} the --like model.")
