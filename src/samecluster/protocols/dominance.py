"""Notice when one column decides the clusters, as an id, a date or a large unit does."""

import numpy as np

from samecluster.model.sample import FittedModel

_ALONE = 0.99


def deciding_column(fitted: FittedModel) -> int | None:
    """The column that holds nearly all the variance between clusters, unless columns are scaled."""
    model, sizes = fitted.model, fitted.sample.cluster_sizes
    filled = sizes > 0
    if model.n_columns == 1 or filled.sum() < 2 or model.scales is not None:
        return None
    shares = sizes[filled] / sizes.sum()
    with np.errstate(all="ignore"):
        means = model.space.unprojected.place(fitted.sample.cluster_means[filled])
        by_column = np.bincount(model.layout.sources, shares @ (means - shares @ means) ** 2)
        return int(by_column.argmax()) if by_column.max() > _ALONE * by_column.sum() else None


def dominance_warning(column: str) -> str:
    return (
        f"Column {column} decides the clusters alone. If it is an id or a date, leave it out "
        "(--columns). If its unit is just larger than the others', use --scale std or scale='std'."
    )
