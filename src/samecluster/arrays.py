"""Names for the array types that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Words = NDArray[np.uint64]
Mask = NDArray[np.bool_]
