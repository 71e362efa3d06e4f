"""The terms of protocol 1."""

from samecluster.protocols.terms import Terms
from samecluster.protocols.v1.constants import Constants

_SETTINGS = (
    "n_clusters", "objective", "power", "epsilon", "seed", "method", "n_components", "scale",
    "bounds", "rounding", "opt", "outlier_fraction", "protocol",
)  # fmt: skip
_STAGES = {
    "scale": "a column's scale was rounded to another value",
    "summary": "the rows were summarised at another resolution",
    "start": "another of several starts won",
    "path": "the search split another cluster",
    "drift": "the search made the same choices, but ended elsewhere",
    "order": "the same centres were given other ids",
    "ladder": "the rounding steps were given another width",
    "rounding": "nearly the same values were rounded apart",
    "box": "the tree was laid over another box",
    "opt": "the estimate of the best cost was rounded to another value",
    "columns": "a column's resolution was rounded to another value",
    "resolution": "a coreset of another fineness was accepted",
    "tree": "the tree split other cells",
    "weights": "the coreset's weights were rounded apart",
    "points": "the coreset's points were rounded apart",
    "oracle": "the oracle gave other centres for the same coreset",
    "rows": "the samples hold different distinct rows",
}

_CHOICES = {
    "objective": ("power", "kcenters"),
    "method": ("direct", "coreset"),
    "rounding": ("lattice", "grid"),
}

TERMS = Terms(1, ("direct", "coreset"), _SETTINGS, _CHOICES, _STAGES, Constants())
