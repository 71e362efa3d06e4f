"""How kernels are compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=NDArray[Any])


def compiled(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL.

    `fastmath` and `parallel` stay off: both would make the bits depend on the machine.
    """
    if numba.config.DISABLE_JIT:

        @wraps(function)
        def interpreted(*args: Any) -> Any:
            with np.errstate(all="ignore"):  # the kernels wrap integers on purpose
                return function(*args)

        return cast(Function, interpreted)
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:  # no folder is writable, so compile in every process
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def frozen(array: Array) -> Array:
    """A read-only, C-ordered view. Passing every input this way compiles a kernel only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return cast(Array, view)
