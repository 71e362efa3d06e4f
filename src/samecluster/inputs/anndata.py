"""An AnnData as `X`. Its matrix is used where it lies, if that is in memory."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from samecluster.errors import InputError
from samecluster.inputs.arrays import array_rows
from samecluster.inputs.files import Files, open_files
from samecluster.inputs.frames import column_for
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.columns import ColumnNames
from samecluster.tables.formats.h5ad import IN_MEMORY, chosen_matrix, layer_named
from samecluster.tables.reader import distinct


def open_anndata(
    data: Any, weights: Any, groups: Any, n_jobs: int | None, request: ColumnRequest
) -> AbstractContextManager[Rows]:
    """A table does what the matrix alone cannot: it streams from disk, and adds obs's columns."""
    are_names = isinstance(weights, str | None) and isinstance(groups, str | None)
    if not (data.isbacked or (request.others and are_names)):
        asked, usual = request.names or (), request.reads_like.reading if request.reads_like else {}
        layer: Any = layer_named(data, asked) or usual.get("layer")
        matrix, own = chosen_matrix(IN_MEMORY, data, layer, asked)
        names = tuple(distinct(own))
        request = request.among(names)
        if (places := ColumnNames(names).places(request.names or names)) is not None:
            matrix = matrix if places == list(range(len(names))) else matrix[:, places]
            described = tuple(data.obs.columns)
            weighted_by = column_for("weights", described, weights, request.weights)
            grouped_by = column_for("groups", described, groups, request.groups)
            weights = weights if weighted_by is None else data.obs[weighted_by]
            if grouped_by is not None:
                groups = data.obs[grouped_by].to_numpy(na_value=None, dtype=object)
            rows = array_rows(matrix, weights, groups, n_jobs, request, request.names or names)
            rows = replace(rows, weights_column=weighted_by, groups_column=grouped_by)
            return nullcontext(replace(rows, reading={"layer": layer} if layer else {}))
    if not are_names:
        raise InputError(
            "With an AnnData that is backed, or whose var_names are not the model's columns, "
            "sample_weight and `groups` must name columns of obs."
        )
    return open_files(Files(data), weights, groups, n_jobs, request)
