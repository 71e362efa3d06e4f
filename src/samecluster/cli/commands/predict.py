"""`samecluster predict`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from samecluster.atomic import open_descriptor
from samecluster.cli.data import DataRequest, data_options
from samecluster.cli.destinations import Output
from samecluster.cli.file_kinds import LABELLED_TABLE
from samecluster.cli.output import json_option, note, progress, say, say_json

if TYPE_CHECKING:
    from samecluster.arrays import Labels


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=Output(LABELLED_TABLE),
    help="CSV or Parquet.  [default: CSV on standard output]",
)
@click.option(
    "--label-column", default="cluster", show_default=True, help="Name of the new column."
)
@click.option(
    "--names", "with_names", is_flag=True, help="Write the clusters' names, not their ids."
)
@data_options
@json_option
def predict(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    label_column: str,
    with_names: bool,
    reading: DataRequest,
    as_json: bool,
) -> None:
    """Write the rows of DATA with a cluster column added.

    With --json and no output file, the labels are printed in the JSON instead, with null for a
    dropped row.
    """
    import numpy as np

    from samecluster.inputs.files import FileRows
    from samecluster.inputs.opening import open_rows
    from samecluster.inputs.rows import ColumnRequest
    from samecluster.model.formats import read_model
    from samecluster.tables import write_labelled

    fitted = read_model(model)
    output = None if output == "-" else output
    names = fitted.required_names() if with_names else None
    counts = np.zeros(len(fitted.model.centers), np.int64)

    def counted(stretches: Iterable["Labels"]) -> Iterator["Labels"]:
        for labels in stretches:
            np.add(counts, np.bincount(labels, minlength=len(counts)), out=counts)
            yield labels

    wanted = ColumnRequest.by(fitted, weighted=False)
    with open_rows(reading.files(data), None, reading.jobs, wanted) as opened:
        assert isinstance(opened, FileRows)
        table, shown = opened.table, len(opened.table.notices)
        result = {
            "fingerprint": fitted.model.fingerprint,
            "n_rows": table.n_rows,
            "n_dropped": table.n_dropped,
        }
        labels = counted(opened.labels(fitted.model.label))
        if as_json and output is None:
            ids = np.concatenate(list(labels))
            kept = [f.kept(block) for f in table.files for read in f.blocks for block in read()]
            answers = np.full(table.n_rows + table.n_dropped, None)
            answers[np.concatenate(kept)] = ids if names is None else np.array(names, object)[ids]
            say_json(result | {"cluster_sizes": counts, "labels": answers})
            return
        with progress("Writing rows", table.n_rows + table.n_dropped) as update:
            written = write_labelled(
                table, labels, output, column=label_column, names=names, progress=update
            )
        for notice in table.notices[shown:]:
            note(notice, "Note")
    if as_json:
        say_json(result | {"cluster_sizes": counts, "output": output})
    elif output is not None and open_descriptor(output) != 1:
        say(f"Wrote {written:,} rows to {output}.")
