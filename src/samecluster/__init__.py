"""Replicable clustering: two samples and one seed give the same model, bit for bit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samecluster.errors import DataWarning, InputError, ModelFileError, ReplicabilityWarning
from samecluster.version import __version__

if TYPE_CHECKING:
    from samecluster.diagnostics.certification.certify import Certificate, certify
    from samecluster.diagnostics.comparison import Comparison, compare
    from samecluster.diagnostics.confirmation.confirm import Confirmation, confirm
    from samecluster.diagnostics.profiling.profile import Profile, profile
    from samecluster.diagnostics.replication.audit import Audit, audit
    from samecluster.diagnostics.replication.plan import Plan, plan
    from samecluster.diagnostics.verification.refresh import Refresh, refresh
    from samecluster.diagnostics.verification.verify import Verification, verify
    from samecluster.estimators import (
        ReplicableClustering,
        ReplicableKCenters,
        ReplicableKMeans,
        ReplicableKMedians,
        load,
    )
    from samecluster.model.claim import Claim
    from samecluster.pooling.summarize import summarize
    from samecluster.pooling.summary import Summary

# Imported on first use, so that the command line starts without NumPy, Numba or scikit-learn.
# Any other public name is in `estimators`.
_HOMES = {
    "diagnostics.replication.audit": ["Audit", "audit"],
    "diagnostics.comparison": ["Comparison", "compare"],
    "diagnostics.confirmation.confirm": ["Confirmation", "confirm"],
    "diagnostics.certification.certify": ["Certificate", "certify"],
    "diagnostics.profiling.profile": ["Profile", "profile"],
    "model.claim": ["Claim"],
    "pooling.summarize": ["Summary", "summarize"],
    "diagnostics.replication.plan": ["Plan", "plan"],
    "diagnostics.verification.refresh": ["Refresh", "refresh"],
    "diagnostics.verification.verify": ["Verification", "verify"],
}

__all__ = [
    "Audit", "Certificate", "Claim", "Comparison", "Confirmation", "DataWarning", "InputError",
    "ModelFileError", "Plan", "Profile", "Refresh", "ReplicabilityWarning", "ReplicableClustering",
    "ReplicableKCenters", "ReplicableKMeans", "ReplicableKMedians", "Summary", "Verification",
    "__version__", "audit", "certify", "compare", "confirm", "load", "plan", "profile", "refresh",
    "summarize", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in ("coreset", "plots", "stats", "tables"):
        return import_module(f"samecluster.{name}")
    if name in __all__:
        home = next((home for home, names in _HOMES.items() if name in names), "estimators")
        return getattr(import_module(f"samecluster.{home}"), name)
    raise AttributeError(f"module 'samecluster' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
