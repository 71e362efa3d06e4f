"""What all the estimators share."""

import inspect
import os
import secrets
import sys
import warnings
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import count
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
from samecluster.errors import InputError, ReplicabilityWarning
from samecluster.inputs.opening import open_rows, require_column_order
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.claim import Claim
from samecluster.model.formats import read_model, write_model
from samecluster.model.replicable import Model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.model.sql import to_sql
from samecluster.protocols.advice import replicability_advice
from samecluster.protocols.engine import Fit
from samecluster.protocols.fitting import fit_source, released_steps, with_names
from samecluster.protocols.starting import Start
from samecluster.sources.base import Source
from samecluster.sources.sampler import MAX_SAMPLES, Draw
from samecluster.sources.views import WatchedSource

# Parameters that go into the settings under their own name, where an estimator has them.
_SHAPING = (
    "n_clusters", "power", "epsilon", "method", "n_components", "scale", "bounds", "rounding",
    "opt", "outlier_fraction", "protocol", "transforms", "categorical", "missing", "metric",
    "n_init", "max_iter", "missing_values", "column_weights",
)  # fmt: skip
Class = TypeVar("Class", bound=type)


def resolve_seed(random_state: Any) -> Any:
    """A seed to record. Other kinds of value are left for `Settings` to check."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return random_state


def _named_labels(model: Model, names: Any, rows: Matrix) -> Any:
    return names[model.label(rows)]


def unqualified(cls: Class) -> Class:
    """Python names a method's class in a TypeError, and this one is no class of the user's."""
    for member in vars(cls).values():
        outer = getattr(member, "__func__", member)
        for function in (outer, inspect.unwrap(outer)):  # scikit-learn wraps `transform`
            if inspect.isfunction(function) and function.__module__ == cls.__module__:
                function.__qualname__ = function.__name__
    return cls


@unqualified
class ReplicableEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Base class. A subclass lists its parameters, and the settings that it fixes."""

    _fixed_settings: tuple[tuple[str, Any], ...] = ()

    def settings(self) -> Settings:
        """The checked settings. With `random_state=None`, each call draws a seed."""
        return self._settings_from(self._start())

    def options(self) -> Options:
        return Options(self.rho, self.weight_kind, self.n_jobs, self.oracle)

    def _start(self) -> Start:
        return Start.of(getattr(self, "init", None))

    def _settings_from(self, start: Start) -> Settings:
        parameters = self.get_params(deep=False)
        shaping = {name: parameters[name] for name in _SHAPING if name in parameters}
        shaping |= dict(self._fixed_settings, init=None if start.centers is None else "given")
        return start.settings(Settings(seed=resolve_seed(self.random_state), **shaping))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features), or path(s)
            Independent draws from the population.
        y : ignored
        sample_weight : array of shape (n_samples,), or a column's name, default=None
            A whole number stands for that many copies of its row.
        groups : labels of shape (n_samples,), or a column's name, default=None
            Each row's subject, for repeated measures. It corrects `rho_`, and never the model.
        """
        start = self._start()
        settings = self._settings_from(start)
        options = start.options(self.options())
        wanted = start.wanted(settings)
        with open_rows(X, sample_weight, options.n_jobs, wanted, "init", groups) as rows:
            require_column_order(rows.columns, scale=self.scale, bounds=self.bounds)
            fit = fit_source(
                self._watched(rows.source),
                rows.settle(settings),
                rows.options(options),
                start.fitted and start.fitted.model.space,
            )
            labels = rows.map(fit.model.label_unchecked)  # the fit checked every row that counts
            fitted = replace(with_names(fit, rows), ancestors=start.ancestors)
        self._adopt_fit(fit, fitted)
        self.labels_ = labels
        return self

    def fit_sampler(
        self, draw: Draw, *, n_samples: int | None = None, max_samples: float = MAX_SAMPLES
    ) -> Self:
        """Fit from sample access, with as many draws as make `rho_bound_` at most `rho`.

        That needs method="coreset", rounding="grid" and bounds. There is no `labels_`.

        Parameters
        ----------
        draw : callable
            Given n, returns n fresh rows, or a pair (rows, counts) whose counts add up to n.
        n_samples : int, default=None
            Draw this many instead. Any settings will then do.
        max_samples : number, default=1e9
            Raise `InputError` before the long draw if more than this are needed.
        """
        from samecluster.protocols.sampling import fit_draws

        fit = fit_draws(draw, self.settings(), self.options(), n_samples, max_samples)
        self._adopt_fit(fit, FittedModel(fit.model, fit.sample))
        return self

    def _watched(self, source: Source) -> Source:
        if not self.verbose:
            return source
        passes = count(1)
        return WatchedSource(source, lambda: print(f"pass {next(passes)} done", file=sys.stderr))

    def _adopt_fit(self, fit: Fit, fitted: FittedModel) -> None:
        self._adopt(fitted)
        self.confirmation_rate_ = fit.risk and fit.risk.confirmation_rate()
        if fit.coreset is not None:
            self.coreset_ = fit.coreset
        if advice := replicability_advice(fit, self.rho):
            warnings.warn(advice, ReplicabilityWarning, stacklevel=3)

    def _adopt(self, fitted: FittedModel) -> None:
        for stale in ("labels_", "coreset_", "confirmation_rate_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        model, sample = fitted.model, fitted.sample
        self.fitted_model_ = fitted
        self.fingerprint_ = model.fingerprint
        self.seed_ = model.settings.seed
        self._centers = model.centers.copy()
        self.scale_ = None if model.scales is None else model.scales.copy()
        self.components_ = None if model.projection is None else model.projection.copy()
        self.ancestors_ = fitted.ancestors
        self.found_at_ = fitted.found_at
        self.inertia_ = sample.inertia
        self.cluster_means_ = sample.cluster_means.copy()
        self.cluster_sizes_ = sample.cluster_sizes.copy()
        self.rounding_cost_ = sample.rounding_cost
        self.rho_ = sample.rho
        self.same_id_ = sample.same_id
        self.rho_bound_ = sample.rho_bound
        self._n_features_out, self.n_features_in_ = len(model.centers), model.n_columns
        self.centers_fingerprint_ = model.centers_fingerprint
        self.partition_cost_ = sample.partition_cost
        self.n_iter_ = sample.n_iter or released_steps(model.settings)
        self.cluster_names_ = fitted.names
        if fitted.columns is not None:
            self.feature_names_in_ = np.array(fitted.columns, dtype=object)

    @property
    def cluster_centers_(self) -> Floats:
        check_is_fitted(self)
        return self._centers

    @cluster_centers_.setter
    def cluster_centers_(self, _: Any) -> None:
        raise AttributeError(
            "cluster_centers_ cannot be assigned: the fingerprint vouches for the fitted centres. "
            "To test other centres, pass them to verify()."
        )

    @property
    def center_names_(self) -> tuple[str, ...]:
        """What each column of the centres is: a column's name, or "column=category"."""
        check_is_fitted(self)
        return self.fitted_model_.center_names

    def _open_like_fit(self, X: Any, sample_weight: Any = None) -> AbstractContextManager[Rows]:
        check_is_fitted(self)
        wanted = ColumnRequest.by(self.fitted_model_, weighted=False)
        return open_rows(X, sample_weight, self.n_jobs, wanted, type(self).__name__)

    def predict(self, X: Any) -> Any:
        """The id of each row's nearest centre. A data frame's columns are matched by name."""
        with self._open_like_fit(X) as rows:
            return rows.map(self.fitted_model_.model.label)

    def predict_names(self, X: Any) -> Any:
        """Like `predict`, with each cluster's name in place of its id."""
        with self._open_like_fit(X) as rows:
            names = np.array(self.fitted_model_.required_names())
            return rows.map(partial(_named_labels, self.fitted_model_.model, names))

    def set_cluster_names(self, names: Any) -> Self:
        """Store a name for each id, as a list or {id: name}. The fingerprint stays as it is."""
        check_is_fitted(self)
        self.fitted_model_ = self.fitted_model_.named(names)
        self.cluster_names_ = self.fitted_model_.names
        return self

    def to_sql(self, dialect: str = "sqlite") -> str:
        """One expression for the cluster id, in "sqlite", "duckdb" or "postgresql"."""
        check_is_fitted(self)
        return to_sql(self.fitted_model_, dialect)

    def transform(self, X: Any) -> Any:
        """Distances of shape (n_samples, n_clusters), after clipping, scaling and projection."""
        with self._open_like_fit(X) as rows:
            return rows.map(self.fitted_model_.model.distances)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The opposite of the cost on `X`, so that higher is better."""
        with self._open_like_fit(X, sample_weight) as rows:
            model = self.fitted_model_.model
            return -model.settings.goal.inertia(rows.source, model.nearest)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A failure leaves any earlier file whole."""
        check_is_fitted(self)
        write_model(self.fitted_model_, path)

    def claim(self) -> Claim:
        """What another site needs to `confirm` this model. It shows no centre."""
        check_is_fitted(self)
        return Claim.of(self.fitted_model_)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file of this objective. `samecluster.load` reads any."""
        return cls.from_fitted(read_model(path))

    @classmethod
    def can_have(cls, settings: Settings) -> bool:
        return all(getattr(settings, name) == value for name, value in cls._fixed_settings)

    @classmethod
    def from_settings(cls, settings: Settings, **options: Any) -> Self:
        if not cls.can_have(settings):
            raise InputError(f"This is a {settings.goal.name} model, not a {cls.__name__}.")
        known = set(_SHAPING) & set(cls._get_param_names())
        shaping = {name: value for name in known if (value := getattr(settings, name)) is not None}
        return cls(random_state=settings.seed, **shaping, **options)

    @classmethod
    def from_fitted(cls, fitted: FittedModel) -> Self:
        """A fitted estimator whose parameters would fit the same model again."""
        estimator = cls.from_settings(fitted.model.settings, weight_kind=fitted.sample.weight_kind)
        if fitted.model.settings.init is not None:  # a file does not keep the start
            estimator.set_params(init=fitted)
        estimator._adopt(fitted)
        return estimator

    def __sklearn_clone__(self) -> Self:
        """A model in `init` is data, and stays fitted."""
        copy: Self = super().__sklearn_clone__()
        if isinstance(init := getattr(self, "init", None), BaseEstimator):
            copy.set_params(init=deepcopy(init))
        return copy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing in ("impute", "skip")
        tags.transformer_tags.preserves_dtype = ["float64"]
        tags.non_deterministic = self.random_state is None
        return tags
