"""What the typed results share."""

import math
import os
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np


def _fields_of(result: Any) -> dict[str, Any]:
    return {part.name: _plain(getattr(result, part.name)) for part in fields(result) if part.repr}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return _fields_of(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Result:
    """A dataclass of findings. Fields with `repr=False` hold working material, not findings."""

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values that JSON can hold. NaN and infinity become None.

        Returns
        -------
        dict
            By attribute. It is what the command prints with `--json`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, compare
        >>> model = ReplicableKMeans(2, rho=1).fit([[1.0], [2.0], [21.0], [23.0]])
        >>> compare(model, model).to_dict()["identical"]
        True
        """
        return _fields_of(self)


class Reportable(Result):
    """Findings that a module of `reports` can present. That layer is found by name, on demand."""

    _page: ClassVar[str]

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page. It needs Matplotlib.

        Parameters
        ----------
        path : str or path
            The file to write. A failure leaves any earlier one whole.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, compare
        >>> model = ReplicableKMeans(2, rho=1).fit([[1.0], [2.0], [21.0], [23.0]])
        >>> compare(model, model).save_report("comparison.html")
        """
        import_module(f"samecluster.reports.{self._page}").write_report(self, path)
