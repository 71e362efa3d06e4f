"""AnnData, the container of single-cell tools, as an object or in an h5ad file."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from samecluster.arrays import Matrix
from samecluster.errors import InputError, option
from samecluster.numerals import listing, quoted
from samecluster.tables.context import Context
from samecluster.tables.formats.matrix import MatrixReader
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import PinnedFile
from samecluster.tables.reader import Reader, check_size, check_width, without_item

IN_MEMORY = "The AnnData"


def read(file: Input, context: Context) -> Reader:
    pinned = PinnedFile.pin(file.name, file.plain_path(context))
    return _reader(file.name, partial(_opened, pinned), context)


def read_object(data: Any, context: Context) -> Reader:
    return _reader(IN_MEMORY, partial(nullcontext, data), context)


def layer_named(data: Any, columns: Sequence[str]) -> str | None:
    """The entry of obsm that a model's columns, such as X_pca[0], came from."""
    return next((key for key in map(without_item, columns) if key in data.obsm), None)


def chosen_matrix(
    name: str, data: Any, layer: str | None, asked: Sequence[str]
) -> tuple[Any, list[str]]:
    """The matrix, which may still be in its file, and its columns' names."""
    if layer in data.obsm:
        matrix, labels = _lazy(data.obsm[layer]), []
        if isinstance(matrix, pd.DataFrame):
            matrix, labels = matrix.to_numpy(), [f"{layer}[{each}]" for each in matrix.columns]
        _check_matrix(name, matrix)
        places = [f"{layer}[{index}]" for index in range(matrix.shape[1])]
        is_by_place = not labels or (set(asked) - set(labels)).intersection(places)
        return matrix, places if is_by_place else labels
    if layer in data.layers:
        matrix, names = data.layers[layer], data.var_names
    elif layer == "raw" and data.raw is not None:
        matrix, names = data.raw.X, data.raw.var_names
    elif layer in (None, "X") and (matrix := data.X) is not None:
        names = data.var_names
    else:
        others = listing([*(() if data.X is None else "X"), *_layers(data)])
        advice = f" Choose among {others} with {option('layer')}." if others else ""
        raise InputError(f"{name} has no {quoted(layer or 'X')}.{advice}")
    matrix = _lazy(matrix)
    _check_matrix(name, matrix)
    return matrix, list(map(str, names))


def _layers(data: Any) -> list[str]:
    return [*data.obsm, *filter(None, data.layers), *(() if data.raw is None else ("raw",))]


def _check_matrix(name: str, matrix: Any) -> None:
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise InputError(
            f"{name} gives {matrix.dtype} values of shape {matrix.shape}, not a matrix of numbers. "
            f"Choose another with {option('layer')}."
        )
    check_width(name, matrix.shape[1], is_matrix=True)


def _reader(
    name: str, opened: Callable[[], AbstractContextManager[Any]], context: Context
) -> MatrixReader:
    with opened() as data:
        layer = context.options.layer or layer_named(data, context.named) or context.recall("layer")
        matrix, names = chosen_matrix(name, data, layer, context.named)
        beside = _as_arrow(data.obs)
        if matrix.shape != (len(beside), len(names)):
            raise ValueError(
                "its matrix does not have a row for each obs and a column for each var"
            )
        n_stored = _n_stored(matrix)
        if getattr(matrix, "format", None) == "csc":
            check_size(name, n_stored or 0)
        if layer is None and not context.named and (others := _layers(data)):
            context.notice(f"read X, not {listing(others)}. Choose with {option('layer')}.", name)

    def slicer(step: int) -> Iterator[Matrix]:
        with opened() as data:
            matrix = chosen_matrix(name, data, layer, context.named)[0]
            if getattr(matrix, "format", None) == "csc":  # any slice of rows would read it all
                matrix = _checked(matrix[:, :]).tocsr()
            for start in range(0, len(beside), step):
                yield _checked(matrix[start : start + step])

    return MatrixReader(name, names, slicer, n_stored, beside)


def _n_stored(matrix: Any) -> int | None:
    if sparse.issparse(matrix):
        return int(matrix.nnz)
    return len(matrix.group["data"]) if hasattr(matrix, "group") else None


def _checked(rows: Any) -> Matrix:
    if not sparse.issparse(rows):
        return np.asarray(rows)
    rows.check_format()  # SciPy trusts the indices in a file, and could crash
    return rows


def _as_arrow(obs: pd.DataFrame) -> pa.Table:
    columns = [obs.index.to_series(), *(column for _, column in obs.items())]
    return pa.table(
        [pa.array(each.astype("string") if each.dtype == object else each) for each in columns],
        [str(obs.index.name or "obs_names"), *map(str, obs.columns)],
    )


def _lazy(stored: Any) -> Any:
    if not isinstance(stored, h5py.Group):
        return stored
    is_frame = stored.attrs.get("encoding-type") == "dataframe"
    return anndata.io.read_elem(stored) if is_frame else anndata.io.sparse_dataset(stored)


@contextmanager
def _opened(file: PinnedFile) -> Iterator[Any]:
    """What is needed of the file. anndata's own backed mode would load every layer and graph."""
    file.check()
    with reading(file.name, Exception), h5py.File(file.path, "r") as root:
        if "obs" not in root or "var" not in root:
            raise InputError(
                f"{file.name} is an HDF5 file, but not h5ad. Load it with its own library, and "
                "save it as h5ad, Parquet or NPY."
            )
        with warnings.catch_warnings(action="ignore"):  # of old formats, and of repeated names
            if isinstance(root["obs"], h5py.Group):
                data = _parts(file.name, root)
            else:  # from before anndata 0.7
                data = anndata.read_h5ad(file.path)
        yield data


def _parts(name: str, root: h5py.Group) -> SimpleNamespace:
    def frame(group: h5py.Group) -> pd.DataFrame:
        index = group[group.attrs["_index"]]
        length = len(index["values"] if isinstance(index, h5py.Group) else index)
        check_size(name, length * len(group))
        return anndata.io.read_elem(group)

    raw = None
    if "raw/X" in root:
        raw = SimpleNamespace(X=root["raw/X"], var_names=frame(root["raw/var"]).index)
    return SimpleNamespace(
        X=root.get("X"),
        obs=frame(root["obs"]),
        var_names=frame(root["var"]).index,
        obsm=dict(root.get("obsm", {})),
        layers=dict(root.get("layers", {})),
        raw=raw,
    )
