"""Replicable clustering: two samples and one seed give the same model, bit for bit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samecluster.errors import DataWarning, InputError, ModelFileError, ReplicabilityWarning
from samecluster.version import __version__

if TYPE_CHECKING:
    from samecluster.estimators import (
        ReplicableClustering,
        ReplicableKMeans,
        ReplicableKMedians,
        load,
    )

# Imported on first use, so that the command line starts without NumPy, Numba or scikit-learn.
_HOMES = {
    "estimators": ["ReplicableClustering", "ReplicableKMeans", "ReplicableKMedians", "load"],
}

__all__ = [
    "DataWarning",
    "InputError",
    "ModelFileError",
    "ReplicabilityWarning",
    "ReplicableClustering",
    "ReplicableKMeans",
    "ReplicableKMedians",
    "__version__",
    "load",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"samecluster.{home}"), name)
    raise AttributeError(f"module 'samecluster' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
