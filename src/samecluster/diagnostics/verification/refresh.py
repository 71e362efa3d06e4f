"""The monthly job: keep a model while it holds, and otherwise refit it with its ids kept."""

import os
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.atomic import atomic_write, keep_earlier
from samecluster.diagnostics.arguments import ModelLike, fitted_model, open_like, options_of
from samecluster.diagnostics.measures.agreement import migration_table, same_id_share
from samecluster.diagnostics.results import Result
from samecluster.diagnostics.verification.refitting import Refitting, Request
from samecluster.diagnostics.verification.verify import Verification, verify_source
from samecluster.errors import DataWarning
from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.loading import estimator_for
from samecluster.fitting.preparation.prepare import require_enough_rows
from samecluster.model.parameters import one_of, whole_number
from samecluster.model.sample import FittedModel
from samecluster.passes.extents import survey_any

_UNSAVED_PARAMETERS = ("oracle", "rho", "weight_kind", "n_jobs", "verbose")


@dataclass(frozen=True, eq=False)
class Refresh(Result):
    """What `refresh` did.

    Attributes
    ----------
    model : estimator
        The one to use from now on.
    kept : bool
        Whether it is the old one, unchanged.
    fingerprint, previous_fingerprint : str
        Its fingerprint, and the old model's.
    same_id : float
        The share of these rows to which both models give the same id.
    added : tuple of int
        The ids of new clusters.
    retired : tuple of int
        The ids whose clusters are gone, or were merged into others. They keep their places.
    moved : tuple of int
        The ids of surviving clusters whose rows had clearly moved.
    migration : ndarray or None
        The weight of the rows that had id i and have id j, at [i, j]. None if the model was kept.
    went_to : dict of int to int
        For each old id that has rows here, the id that most of them have now. Empty if kept.
    came_from : dict of int to int
        For each id in `added`, the old id that most of its rows had.
    verification : Verification
        What `verify` found of the old model, with the columns that changed.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, refresh
    >>> rows = np.random.default_rng(0).normal(size=(900, 2)) + [[0, 0], [9, 0], [0, 9]] * 300
    >>> model = ReplicableKMeans(3).fit(rows).set_cluster_names(["a", "b", "c"])
    >>> result = refresh(model, rows[model.labels_ != 1], n_clusters="auto")
    >>> result.retired, result.added, result.model.cluster_names_
    ((1,), (), ('a', 'b', 'c'))
    """

    kept: bool
    fingerprint: str
    previous_fingerprint: str
    same_id: float
    verification: Verification
    model: ReplicableEstimator = field(repr=False)
    kept_file: bytes | None = field(default=None, repr=False)
    added: tuple[int, ...] = ()
    retired: tuple[int, ...] = ()
    moved: tuple[int, ...] = ()
    migration: Floats | None = None
    went_to: dict[int, int] = field(default_factory=dict)
    came_from: dict[int, int] = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path | None:
        """Write the model. One that was kept is copied from its file, byte for byte.

        Parameters
        ----------
        path : str or path
            The file to write. A failure leaves any earlier one whole.
        overwrite : bool, default=False
            Replace any file but one of input rows. Otherwise, only an earlier model is replaced.

        Returns
        -------
        Path or None
            If a refit replaces the model that it started from, the copy that is kept of that.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, refresh
        >>> rows = [[0], [0], [9]] * 10
        >>> refresh(ReplicableKMeans(2).fit(rows), rows).save("model.json")
        """
        if self.kept_file is None:
            copy = None if self.kept else keep_earlier(path, self.previous_fingerprint)
            self.model.save(path, overwrite=overwrite)
            return copy
        if not (Path(path).is_file() and Path(path).read_bytes() == self.kept_file):
            with atomic_write(path, "model", overwrite) as stream:
                stream.write(self.kept_file)
        return None


def _estimator_like(model: ModelLike, new: FittedModel) -> ReplicableEstimator:
    if not isinstance(model, ReplicableEstimator):
        return estimator_for(new)
    successor = model.from_fitted(new)
    successor.set_params(**{name: getattr(model, name) for name in _UNSAVED_PARAMETERS})
    return successor


def refresh(
    model: ModelLike,
    X: Any,
    sample_weight: Any = None,
    *,
    n_clusters: int | str | None = None,
    force: bool = False,
    groups: Any = None,
    tolerance: float = 0.1,
    weight_kind: str | None = None,
    n_jobs: int | None = None,
) -> Refresh:
    """Keep a model unless `verify` finds that it does not hold, or it must grow; then refit it.

    An id and its name go to the cluster that is most like the old one, and one with no parent gets
    a new id. The new model keeps the protocol, and the scales unless a column has a new unit or
    new categories. It lists its ancestors. Nothing is written until the result's `save`.

    Parameters
    ----------
    model : fitted estimator, or the path of a model file
        The model in use.
    X : array, sparse matrix, data frame, Dask collection or path(s)
        The new rows. Named columns are matched by name.
    sample_weight : array of shape (n_samples,), or a column's name, default=None
        As in `fit`. By default, the column that weighted the model's rows.
    n_clusters : int, "auto" or None, default=None
        How many clusters should have rows. None keeps their number. A larger number retires none,
        and a smaller one those that matter least. "auto" adds the clusters that have arrived or
        split off, and retires those whose rows are gone.
    force : bool, default=False
        Refit even a model that holds.
    groups : labels of shape (n_samples,), or a column's name, default=None
        Each row's subject. By default, the column that grouped the model's rows.
    tolerance : float, default=0.1
        As in `verify`.
    weight_kind : {"auto", "counts", "importance"}, default=None
        What weights mean for the sample size. None is as in `model`.
    n_jobs : int, default=None
        Threads. None is as in `model`.

    Returns
    -------
    Refresh
        The model to use, what was added, retired and moved, and where the rows went.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans, refresh
    >>> rows = np.random.default_rng(0).normal(size=(900, 2)) + [[0, 0], [9, 0], [0, 9]] * 300
    >>> model = ReplicableKMeans(2).fit(rows[rows[:, 1] < 4.5])
    >>> refresh(model, rows, n_clusters="auto").added
    (2,)
    """
    count: Any = n_clusters
    if isinstance(n_clusters, str):
        one_of("n_clusters, if not a number,", n_clusters, "auto")
    elif n_clusters is not None:
        count = whole_number("n_clusters", n_clusters, 1, limits.MAX_CLUSTERS)
    old = fitted_model(model)
    if count == "auto" and old.record is None:
        warnings.warn(
            "This model has no record of its rows, so n_clusters='auto' cannot tell which are "
            "new, and adds no cluster. Give a number, or refit it once with `force`.",
            DataWarning,
            stacklevel=2,
        )
    options = options_of(model, old, weight_kind, n_jobs)
    with open_like(old, X, sample_weight, options.n_jobs, groups) as rows:
        if isinstance(count, int):
            replace(old.model.settings, n_clusters=count).components(old.model.centers.shape[1])
            blanks = old.model.space.allows_blanks
            require_enough_rows(survey_any(rows.source, allow_blanks=blanks), count)
        options = rows.options(options)
        is_file = isinstance(model, str | os.PathLike) and Path(model).is_file()
        content = Path(str(model)).read_bytes() if is_file else None
        found, evidence = verify_source(old, rows.source, tolerance, options)
        previous = old.model.fingerprint
        refitting = Refitting(rows, options, found, evidence, Request(count, bool(force)))
        if (new := refitting.successor()) is None:
            same = model if isinstance(model, ReplicableEstimator) else estimator_for(old)
            return Refresh(True, previous, previous, 1.0, found, same, content)
        migration = migration_table(rows.source, old.model, new.model)
        moved = refitting.moved(new)
    added = tuple(range(*migration.shape))
    return Refresh(
        kept=False,
        fingerprint=new.model.fingerprint,
        previous_fingerprint=previous,
        same_id=same_id_share(migration),
        verification=found,
        model=_estimator_like(model, new),
        added=added,
        retired=tuple(j for j in new.retired if j not in old.retired),
        went_to={j: int(own.argmax()) for j, own in enumerate(migration) if own.any()},
        came_from={j: int(migration[:, j].argmax()) for j in added},
        moved=moved,
        migration=migration,
    )
