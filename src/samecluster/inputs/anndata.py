"""An AnnData as `X`. Its matrix is used where it lies, if that is in memory."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from samecluster.arrays import is_sparse
from samecluster.errors import InputError
from samecluster.inputs.arrays import ArrayColumns, array_source
from samecluster.inputs.files import Files, open_files
from samecluster.inputs.frames import column_for
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.columns import ColumnNames, places_of
from samecluster.sources.base import Chunk
from samecluster.tables.formats.h5ad import IN_MEMORY, chosen_matrix, layer_named
from samecluster.tables.reader import distinct


def anndata_rows(
    data: Any,
    weights: Any,
    groups: Any,
    n_jobs: int | None,
    request: ColumnRequest,
    stack: ExitStack,
) -> Rows:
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
            rows = _rows(matrix, request.names or names, data.obs, weights, groups, n_jobs, request)
            return replace(rows, reading={"layer": layer} if layer else {})
    if not are_names:
        raise InputError(
            "With an AnnData that is backed, or whose var_names are not the model's columns, "
            "sample_weight and `groups` must name columns of obs."
        )
    return stack.enter_context(open_files(Files(data), weights, groups, n_jobs, request))


def _rows(
    matrix: Any,
    names: tuple[str, ...],
    obs: Any,
    weights: Any,
    groups: Any,
    n_jobs: int | None,
    request: ColumnRequest,
) -> Rows:
    described = tuple(obs.columns)
    weights_column = column_for("weights", described, weights, request.weights)
    groups_column = column_for("groups", described, groups, request.groups)
    if weights_column is not None:
        weights = obs[weights_column]
    if groups_column is not None:
        groups = obs[groups_column].to_numpy(na_value=None, dtype=object)
    listed = () if request.categorical in (None, "auto") else request.categorical
    places = places_of(listed, len(names), names, "categorical")
    chosen = ArrayColumns(len(names), request.codings(places, len(names), names))
    chunk, tallies = chosen.read(matrix, weights) if places else (Chunk(matrix, weights), {})
    source = array_source(chunk.rows, chunk.weights, groups, n_jobs)
    rows = Rows(source, names, weights_column, source.map_rows, chosen.codings, tallies.copy)
    return replace(
        rows,
        is_sparse=is_sparse(source.rows),
        is_grouped=groups is not None,
        groups_column=groups_column,
        chunks=source.chunks,
    )
