"""The terms of protocol 3."""

from dataclasses import replace

from samecluster.protocols.v2 import terms as v2

TERMS = replace(
    v2.TERMS,
    number=3,
    methods=("steady",),
    settings=(*v2.TERMS.settings, "init", "missing_values", "column_weights"),
    choices={
        **v2.TERMS.choices,
        "method": ("direct", "coreset", "steady"),
        "missing": ("impute", "skip"),
        "init": ("given",),
    },
    stages={
        **v2.TERMS.stages,
        "steps": "the Lloyd steps ended at another count",
        "moves": "the search moved another number of misplaced centres",
        "apart": "the clusters were taken to lie apart in one sample only",
    },
)
