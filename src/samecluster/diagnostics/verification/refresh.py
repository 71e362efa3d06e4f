"""The monthly job: keep a model while it holds, and otherwise refit it with its ids kept."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from samecluster.atomic import atomic_write
from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like, options_of
from samecluster.diagnostics.measures.agreement import match_centers, migration_table, same_id_share
from samecluster.diagnostics.results import Result
from samecluster.diagnostics.verification.verify import Verification, verify_source
from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.loading import estimator_for
from samecluster.inputs.rows import Rows
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options
from samecluster.protocols.fitting import with_names

_UNSAVED_PARAMETERS = ("oracle", "rho", "weight_kind", "n_jobs", "verbose")


@dataclass(frozen=True, eq=False)
class Refresh(Result):
    """What `refresh` did. `model` is the estimator to use from now on."""

    kept: bool
    fingerprint: str
    previous_fingerprint: str
    same_id: float  # the share of these rows whose id did not change
    verification: Verification
    model: ReplicableEstimator = field(repr=False)
    kept_file: bytes | None = field(default=None, repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. One that was kept is copied from its file, byte for byte."""
        if self.kept_file is None:
            self.model.save(path)
        elif not (Path(path).is_file() and Path(path).read_bytes() == self.kept_file):
            with atomic_write(path) as stream:
                stream.write(self.kept_file)


def _refresh_rows(
    model: ModelLike, old: FittedModel, rows: Rows, tolerance: float, options: Options
) -> Refresh:
    """`old` is what `model` holds, and `rows` have its columns."""
    is_file = isinstance(model, str | os.PathLike) and Path(model).is_file()
    content = Path(str(model)).read_bytes() if is_file else None
    verification, refit = verify_source(old, rows.source, tolerance, options)
    previous = old.model.fingerprint
    if verification.verdict != "does not hold" or refit is None:
        same = model if isinstance(model, ReplicableEstimator) else estimator_for(old)
        return Refresh(True, previous, previous, 1.0, verification, same, content)
    _, order = match_centers(old.model.points, old.model.with_centers_of(refit.model).points)
    sample = replace(
        refit.sample,
        cluster_sizes=refit.sample.cluster_sizes[order],
        cluster_means=refit.sample.cluster_means[order],
    )
    ancestors = (*old.ancestors, previous)
    new = replace(
        with_names(refit, rows),
        model=refit.model.reordered(order),
        sample=sample,
        ancestors=ancestors,
        names=old.names,
    )
    same_id = same_id_share(migration_table(rows.source, old.model, new.model))
    if isinstance(model, ReplicableEstimator):
        unsaved = {name: getattr(model, name) for name in _UNSAVED_PARAMETERS}
        successor = model.from_fitted(new).set_params(**unsaved)
    else:
        successor = estimator_for(new)
    return Refresh(False, new.model.fingerprint, previous, same_id, verification, successor)


def refresh(
    model: ModelLike,
    X: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    tolerance: float = 0.1,
    weight_kind: str | None = None,
    n_jobs: int | None = None,
) -> Refresh:
    """Keep `model` unless `verify` finds that it does not hold; then refit it to all of `X`.

    Each old cluster's id goes to its successor, and the new model records its ancestors. Nothing
    is written until the result's `save` is called. The parameters are those of `verify`.
    """
    old = fitted_model(model)
    options = options_of(model, old, weight_kind, n_jobs)
    with open_like(old, X, sample_weight, options.n_jobs, groups) as rows:
        return _refresh_rows(model, old, rows, tolerance, rows.options(options))
