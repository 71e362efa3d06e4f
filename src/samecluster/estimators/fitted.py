"""What an estimator answers once it has a model."""

import inspect
import os
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from samecluster.arrays import Floats, Matrix
from samecluster.fitting.search.restarts.starts import steps_on_cells
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.claim import Claim
from samecluster.model.formats import write_model
from samecluster.model.ordering import order_for, renumbered
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.sql import to_sql

Class = TypeVar("Class", bound=type)


def unqualified(cls: Class) -> Class:
    """Python names a method's class in a TypeError, and this one is no class of the user's."""
    for member in vars(cls).values():
        outer = getattr(member, "__func__", member)
        for function in (outer, inspect.unwrap(outer)):  # scikit-learn wraps `transform`
            if inspect.isfunction(function) and function.__module__ == cls.__module__:
                function.__qualname__ = function.__name__
    return cls


def _named_labels(model: Model, names: Any, rows: Matrix) -> Any:
    return names[model.label(rows)]


@unqualified
class FittedEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """The fitted attributes, and the methods that need them."""

    def _adopt(self, fitted: FittedModel) -> None:
        for stale in ("labels_", "coreset_", "confirmation_rate_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        model = fitted.model
        sample = fitted.sample
        self.fitted_model_ = fitted
        self.fingerprint_ = model.fingerprint
        self.centers_fingerprint_ = model.centers_fingerprint
        self.rounded_ = model.is_rounded
        self.seed_ = model.settings.seed
        self._centers = model.centers.copy()
        self.scale_ = None if model.scales is None else model.scales.copy()
        self.components_ = None if model.projection is None else model.projection.copy()
        self.ancestors_ = fitted.ancestors
        self.found_at_ = fitted.found_at
        self.cluster_names_ = fitted.names
        self.retired_ = fitted.retired
        self.inertia_ = sample.inertia
        self.cluster_means_ = sample.cluster_means.copy()
        self.cluster_sizes_ = sample.cluster_sizes.copy()
        self.rounding_cost_ = sample.rounding_cost
        self.rho_ = sample.rho
        self.rho_bound_ = sample.rho_bound
        self.same_id_ = sample.same_id
        self.same_id_without_ = sample.same_id_without
        self.n_empty_rows_ = sample.n_empty_rows
        self.partition_cost_ = sample.partition_cost
        self.n_iter_ = sample.n_iter or steps_on_cells(model.settings)  # none was recorded
        self._n_features_out = len(model.centers)
        self.n_features_in_ = len(fitted.offered) if fitted.offered else model.n_columns
        if fitted.columns is not None:
            self.feature_names_in_ = np.array(fitted.offered or fitted.columns, dtype=object)

    def _checked(self) -> FittedModel:
        check_is_fitted(self)
        return self.fitted_model_

    @property
    def cluster_centers_(self) -> Floats:
        """The centres, in the units of the data. They cannot be assigned."""
        check_is_fitted(self)
        return self._centers

    @cluster_centers_.setter
    def cluster_centers_(self, _: Any) -> None:
        raise AttributeError(
            "cluster_centers_ cannot be assigned: the fingerprint vouches for the fitted centres. "
            "To start from other centres, pass them as init; to test them, pass them to verify()."
        )

    @property
    def center_names_(self) -> tuple[str, ...]:
        """What each column of the centres is: a column's name, or "column=category"."""
        return self._checked().center_names

    def _open_like_fit(
        self, X: Any, sample_weight: Any = None, *, by_row: bool = True
    ) -> AbstractContextManager[Rows]:
        fitted = self._checked()
        offered = fitted.columns and fitted.offered
        if offered and isinstance(X, np.ndarray) and X.shape[1:] == (len(offered),):
            X = X[:, [offered.index(name) for name in fitted.column_names]]
        wanted = replace(ColumnRequest.by(fitted, weighted=False), needs_every_row=by_row)
        return open_rows(X, sample_weight, self.n_jobs, wanted, type(self).__name__)

    def predict(self, X: Any) -> Any:
        """Find the id of each row's nearest centre.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows. Named columns are matched by name, and any others are ignored.

        Returns
        -------
        ndarray of shape (n_samples,)
            The ids. For Dask input, a Dask array that has not been computed.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10).reordered("size")
        >>> model.predict([[1], [8]]).tolist()
        [0, 1]
        """
        with self._open_like_fit(X) as rows:
            return rows.map(self.fitted_model_.model.label)

    def predict_names(self, X: Any) -> Any:
        """Find the name of each row's cluster.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The names that `set_cluster_names` stored.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10).reordered("size")
        >>> model.set_cluster_names(["low", "high"]).predict_names([[8]]).tolist()
        ['high']
        """
        with self._open_like_fit(X) as rows:
            names = np.array(self.fitted_model_.required_names())
            return rows.map(partial(_named_labels, self.fitted_model_.model, names))

    def is_far(self, X: Any) -> Any:
        """Find the rows that are unlike those of their nearest cluster.

        Each cluster's limit is one multiple of its radius, which about 1 in 200 rows like the
        fit's exceed. A model with no record of its rows, as from a file of format 1 or 2, cannot
        tell, and raises `InputError`.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            True for a far row.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [1], [2], [20], [21], [22]])
        >>> model.is_far([[1], [10], [50]]).tolist()
        [False, True, True]
        """
        with self._open_like_fit(X) as rows:
            self.fitted_model_.required_record()  # now, even if the rows are lazy
            return rows.map(self.fitted_model_.is_far)

    def certainty(self, X: Any) -> Any:
        """Estimate the chance that a fit to another sample would give each row the same id.

        The other sample is as large as the fit's, and its fit has the same settings and seed. This
        is no mixture's posterior: it says whether an id would recur, and not whether it is true.
        Its mean over rows like the fit's is about `same_id_`. A model without that estimate, or
        from a release before 2.0.0, cannot tell, and raises `InputError`.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            From 0 to 1. It is NaN for a row with no known value.

        Examples
        --------
        >>> import numpy as np
        >>> from samecluster import ReplicableKMeans
        >>> rows = np.random.default_rng(0).normal(size=(1000, 1))
        >>> model = ReplicableKMeans(2).fit(rows)
        >>> middle, far_out = model.certainty([model.cluster_centers_.mean(axis=0), [1.5]])
        >>> bool(middle < 0.9 < far_out)
        True
        """
        with self._open_like_fit(X) as rows:
            return rows.map(self.fitted_model_.certainty)

    def transform(self, X: Any) -> Any:
        """Measure each row's distance to each centre, after the model's preparation.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10).reordered("size")
        >>> model.transform([[1]]).tolist()
        [[1.0, 8.0]]
        """
        with self._open_like_fit(X) as rows:
            return rows.map(self.fitted_model_.model.distances)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure the opposite of the cost, so that higher is better.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows, as for `predict`.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), or a column's name, default=None
            How much each row counts.

        Returns
        -------
        float
            What `inertia_` would be on these rows, negated.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(2).fit([[0], [0], [9]] * 10).score([[2], [9]])
        -4.0
        """
        with self._open_like_fit(X, sample_weight, by_row=False) as rows:
            model = self.fitted_model_.model
            return -model.settings.goal.inertia(rows.source, model.nearest)

    def set_cluster_names(self, names: Any) -> Self:
        """Store a name for each id. The fingerprint stays as it is.

        Parameters
        ----------
        names : list of str, dict or None
            In the order of the ids, or as {id: name}. None removes them.

        Returns
        -------
        self
            This estimator.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10)
        >>> model.set_cluster_names({1: "b", 0: "a"}).cluster_names_
        ('a', 'b')
        """
        self.fitted_model_ = self._checked().named(names)
        self.cluster_names_ = self.fitted_model_.names
        return self

    def reordered(self, order: Any) -> Self:
        """Make a model with the same clusters under other ids.

        Names go with their clusters. The new model lists this one among its `ancestors_`, and is
        no independent replication.

        Parameters
        ----------
        order : list of int, "size", a fitted estimator or the path of a model file
            The present id of each cluster to be; or the largest first; or the ids of the
            nearest clusters of another model. If that has another number of clusters, paired
            ones keep its order, and any others come last.

        Returns
        -------
        estimator
            A new one. This one stays as it is.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [9], [9]] * 10)
        >>> model.reordered("size").cluster_centers_.tolist()
        [[9.0], [0.0]]
        """
        fitted = self._checked()
        ids = order_for(fitted, order._checked() if isinstance(order, FittedEstimator) else order)
        new = copy(self)
        new._adopt(renumbered(fitted, ids))
        if isinstance(labels := getattr(self, "labels_", None), np.ndarray):
            new.labels_ = np.argsort(ids).astype(labels.dtype)[labels]
        return new

    def rounded(self) -> Self:
        """Give the same clustering with rounded centres, and the same ids.

        That is what the fit would have given had its rows sufficed, and what `claim` claims. Its
        sizes and means are this model's. If the rows were too few for any confirmation, there is
        no such twin, and `InputError` says so.

        Returns
        -------
        estimator
            A new one, without `labels_`. It equals this one if `rounded_` is true.

        Examples
        --------
        >>> import numpy as np
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(3).fit(np.random.default_rng(0).normal(size=(300, 2)))
        >>> model.rounded_, model.rounded().rounded_
        (False, True)
        """
        new = copy(self)
        new._adopt(self._checked().rounded())
        if hasattr(self, "confirmation_rate_"):
            new.confirmation_rate_ = self.confirmation_rate_
        return new

    def to_sql(self, dialect: str = "sqlite") -> str:
        """Write the model as one SQL expression for the cluster id.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql"}, default="sqlite"
            The database that will run it.

        Returns
        -------
        str
            An expression in the model's columns.

        Examples
        --------
        >>> import sqlite3
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10).reordered("size")
        >>> database = sqlite3.connect(":memory:")
        >>> database.execute(f"SELECT {model.to_sql()} FROM (SELECT 8 AS column_1)").fetchall()
        [(1,)]
        >>> database.close()
        """
        return to_sql(self._checked(), dialect)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as JSON. A failure leaves any earlier file whole.

        Parameters
        ----------
        path : str or path
            The file to write.
        overwrite : bool, default=False
            Replace any file but one of input rows. Otherwise, only an earlier model is replaced.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(2).fit([[0], [0], [9]] * 10).save("model.json")
        """
        write_model(self._checked(), path, overwrite)

    def claim(self, summary: bool = False) -> Claim:
        """State what another site needs to `confirm` this model. It shows no centre.

        If this model is unrounded, the claim is of its `rounded` twin.
        A steady model, and one from `init`, `reordered` or `refresh`, cannot be confirmed, and
        raises `InputError`.

        Parameters
        ----------
        summary : bool, default=False
            Also state each cluster's rounded share and the share of variance explained, so that
            `confirm` can tell whether the population changed.

        Returns
        -------
        Claim
            The settings, the number of rows and the fingerprint.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(2).fit([[0], [0], [9]] * 10).claim().n_rows
        30
        """
        return Claim.of(self._checked(), summary)
