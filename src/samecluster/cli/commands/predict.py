"""`samecluster predict`."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from samecluster.cli.data import data_argument, data_options, files_of
from samecluster.cli.destinations import may_overwrite, output_option
from samecluster.cli.flags import given
from samecluster.cli.output import note, progress, say, say_json
from samecluster.overwriting import open_descriptor

if TYPE_CHECKING:
    from samecluster.arrays import Labels, Matrix
    from samecluster.model.sample import FittedModel


def _measures(fitted: "FittedModel", rows: "Matrix") -> dict[str, Any]:
    """A NaN or a masked value, which is written as an empty cell, stands for "cannot tell"."""
    import numpy as np

    from samecluster.model.placing import is_empty

    labels, squared = fitted.model.nearest(rows)
    is_unknown = is_empty(rows, fitted.model.space)  # such a row ties with every centre, at 0
    far = np.full(len(labels), np.nan)
    if fitted.record is not None:
        far = np.ma.masked_array(fitted.beyond(labels, squared), is_unknown)
    distance = np.where(is_unknown, np.nan, np.sqrt(squared))
    certainty = np.nan * distance if fitted.sample.certainty is None else fitted.certainty(rows)
    return {"distance": distance, "far": far, "certainty": certainty.round(3)}


def _require_table(name: str) -> None:
    from samecluster.tables.sinks import OutputFormat

    OutputFormat.of(name, None)


@click.command()
@click.argument("model")
@data_argument
@output_option("table", "CSV or Parquet.  [default: CSV on standard output]", check=_require_table)
@click.option("--label-column", default="cluster", help="Name of the new column.")
@click.option(
    "--names", "with_names", is_flag=True, help="Write the clusters' names, not their ids."
)
@click.option(
    "--distances",
    is_flag=True,
    help="Add each row's distance to its centre, whether it is far, and its id's certainty.",
)
@click.option("--file-column", metavar="NAME", help="Add a column with each row's file.")
@data_options
def predict(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    label_column: str,
    with_names: bool,
    distances: bool,
    file_column: str | None,
    n_jobs: int | None,
) -> None:
    """Write the rows of DATA with a cluster column added.

    With --json and no output file, the labels are printed in the JSON instead, with null for a
    dropped or blank row.
    """
    import numpy as np

    from samecluster.inputs.files import FileRows
    from samecluster.inputs.opening import open_rows
    from samecluster.inputs.rows import ColumnRequest
    from samecluster.model.formats import read_model
    from samecluster.tables.writing import AddedColumns, write_labelled

    fitted = read_model(model)
    output = None if output == "-" else output
    names = fitted.required_names() if with_names else None
    measure = partial(_measures, fitted) if distances else None
    if distances and fitted.record is None:
        note("This model has no record of its rows, so it cannot tell which are far.", "Note")
    if distances and fitted.sample.certainty is None:
        note("This model records no refits, so it cannot tell how certain an id is.", "Note")
    counts = np.zeros(len(fitted.model.centers), np.int64)

    def counted(stretches: Iterable["Labels"]) -> Iterator["Labels"]:
        for labels in stretches:
            np.add(counts, np.bincount(labels, minlength=len(counts)), out=counts)
            yield labels

    wanted = ColumnRequest.by(fitted, weighted=False)
    with open_rows(files_of(data), None, n_jobs, wanted) as opened:
        assert isinstance(opened, FileRows)
        table, shown = opened.table, len(opened.table.notices)
        result = {
            "fingerprint": fitted.model.fingerprint,
            "n_rows": table.n_rows,
            "n_dropped": table.n_dropped,
        }
        labels = counted(opened.labels(fitted.model.label))
        if given("json") and output is None:
            found = AddedColumns(table, labels, "labels", names, measure, file_column and "files")
            say_json(result | {"cluster_sizes": counts} | found.to_dict())
            return
        with progress("Writing rows", table.n_rows + table.n_dropped) as update:
            written = write_labelled(
                table,
                labels,
                output,
                column=label_column,
                names=names,
                measure=measure,
                progress=update,
                file_column=file_column,
                overwrite=may_overwrite(),
            )
        for notice in table.notices[shown:]:
            note(notice, "Note")
    if given("json"):
        say_json(result | {"cluster_sizes": counts, "output": output})
    elif output is not None and open_descriptor(output) != 1:
        say(f"Wrote {written:,} rows to {output}.")
