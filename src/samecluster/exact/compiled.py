"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=NDArray[Any])


class _OptionalCache(FunctionCache):
    """A cache that is damaged, or on a full disk, costs only the time to compile."""

    def load_overload(self, *args: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(*args)
        with suppress(OSError):
            self.flush()  # a sound, empty index
        return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)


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
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so compile in every process
        kernel._cache = _OptionalCache(function)  # what cache=True does, with Numba's own class
    return cast(Function, kernel)


def frozen(array: Array) -> Array:
    """A read-only, C-ordered view. Passing every input this way compiles a kernel only once."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return cast(Array, view)
