"""The terms of protocol 2."""

from samecluster.protocols.terms import Terms
from samecluster.protocols.v1 import terms as v1

_SETTINGS = ("transforms", "categorical", "missing", "metric", "n_init", "max_iter")
_STAGES = {"categories": "a category near the threshold of rarity was kept in one sample only"}

TERMS = Terms(
    number=2,
    methods=("direct",),
    settings=v1.TERMS.settings + _SETTINGS,
    choices={**v1.TERMS.choices, "missing": ("impute",), "metric": ("cosine",)},
    stages={**v1.TERMS.stages, **_STAGES},
    constants=v1.TERMS.constants,
    special_values=("epsilon=0", "open bounds"),
    lifts=True,
    takes_sparse=True,
)
