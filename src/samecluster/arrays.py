"""Names for the array types that pass between modules."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Words = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Matrix = Any  # rows as `Floats`, or as a SciPy CSR array in canonical form


def is_sparse(rows: Matrix) -> bool:
    return hasattr(rows, "indptr")


def is_anndata(data: object) -> bool:
    """Whoever holds one has imported the library."""
    return isinstance(data, getattr(sys.modules.get("anndata"), "AnnData", ()))
