"""The formats of machine-learning archives: Weka's ARFF, and LIBSVM."""

import io
import re

import numpy as np
from scipy.io import arff

from samecluster.tables.context import Context
from samecluster.tables.formats.decoding import line_blocks
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import Reader, check_width


def read_arff(file: Input, context: Context) -> Reader:
    text = io.StringIO("".join(line_blocks(file, context.options.encoding)), newline=None)
    with reading(file.name, ValueError, NotImplementedError, IndexError, StopIteration):
        records, _ = arff.loadarff(text)
    for name in records.dtype.names:
        if records[name].dtype.kind == "S":
            records[name][records[name] == b"?"] = b""
    return read_array(file.name, records, context)


def read_libsvm(file: Input, context: Context) -> Reader:
    from sklearn.datasets import load_svmlight_file

    with reading(file.name, ValueError, OverflowError), file.open() as stream:
        rows, labels = load_svmlight_file(stream, zero_based=True)
    # Zeros are not written, so a file may never mention some of a model's features.
    asked = [int(name[8:]) for name in context.named if re.fullmatch("feature_[0-9]+", name)]
    first, last = min([1, *asked, rows.indices.min(initial=1)]), max([rows.shape[1] - 1, *asked])
    if asked and (0 in asked) != (0 in rows.indices) and max(asked) != rows.shape[1] - 1:
        context.warn("it or the model seems to count features from 0, the other from 1.", file.name)
    check_width(file.name, last)
    rows.resize(len(labels), last + 1)
    names = ["label", *(f"feature_{index}" for index in range(first, last + 1))]
    values = np.column_stack([labels, rows[:, first:].toarray()])
    reader = read_array(file.name, values, context, names)
    reader.index_columns = frozenset({0})
    return reader
