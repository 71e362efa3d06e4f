"""What all the estimators share: from parameters to a fit, and back from a model."""

import os
import secrets
import sys
import warnings
from copy import deepcopy
from dataclasses import replace
from itertools import count
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from samecluster.errors import InputError, ReplicabilityWarning
from samecluster.estimators.fitted import FittedEstimator, unqualified
from samecluster.fitting.from_rows import fit_rows, rho_limit
from samecluster.fitting.given_start import GivenStart
from samecluster.fitting.report.advice import replicability_advice
from samecluster.fitting.results import Fit
from samecluster.inputs.opening import open_rows, require_column_order
from samecluster.model.formats import read_model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Source
from samecluster.sources.sampler import MAX_SAMPLES, Draw
from samecluster.sources.views import WatchedSource

# Parameters that go into the settings under their own name, where an estimator has them.
_SHAPING = (
    "n_clusters", "power", "epsilon", "method", "n_components", "scale", "bounds", "rounding",
    "opt", "outlier_fraction", "protocol", "transforms", "categorical", "missing", "metric",
    "n_init", "max_iter", "missing_values", "column_weights",
)  # fmt: skip


def resolve_seed(random_state: Any) -> Any:
    """A seed to record. Other kinds of value are left for `Settings` to check."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return random_state


@unqualified
class ReplicableEstimator(FittedEstimator):
    """Base class. A subclass lists its parameters, and the settings that it fixes."""

    _fixed_settings: tuple[tuple[str, Any], ...] = ()

    def settings(self) -> Settings:
        """Check the parameters that decide the model.

        Returns
        -------
        Settings
            In one form for equal requests. With `random_state=None`, each call draws a seed.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(3).settings().protocol
        4
        """
        return self._settings_from(self._start())

    def options(self) -> Options:
        """Check the parameters that say how to run a fit, and what to report.

        Returns
        -------
        Options
            With any oracle, and the centres of `init`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(3, n_jobs=2).options().n_jobs
        2
        """
        return self._start().options(self._own_options())

    def _own_options(self) -> Options:
        return Options.asking(self.rho, self.weight_kind, self.n_jobs, self.oracle)

    def _start(self) -> GivenStart:
        return GivenStart.of(getattr(self, "init", None))

    def _settings_from(self, start: GivenStart) -> Settings:
        parameters = self.get_params(deep=False)
        shaping = {name: parameters[name] for name in _SHAPING if name in parameters}
        seed = resolve_seed(self.random_state)
        return start.settings(
            Settings(seed=seed, init=start.setting, **shaping, **dict(self._fixed_settings))
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            Independent draws from the population, of shape (n_samples, n_features). Or a list of
            summaries from `summarize`, or of their paths; there is then no `labels_`.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), or a column's name, default=None
            A whole number stands for that many copies of its row.
        groups : labels of shape (n_samples,), or a column's name, default=None
            Each row's subject, for repeated measures. It corrects `rho_` and `same_id_`, and
            never the model.

        Returns
        -------
        self
            This estimator, fitted.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [9]], sample_weight=[50, 10])
        >>> sorted(model.cluster_sizes_.tolist())
        [10.0, 50.0]
        """
        start = self._start()
        settings = self._settings_from(start)
        options = self._own_options()
        wanted = start.wanted(settings)
        with open_rows(X, sample_weight, options.n_jobs, wanted, "init", groups) as rows:
            require_column_order(rows.columns, scale=self.scale, bounds=self.bounds)
            watched = replace(rows, source=self._watched(rows.source))
            fit, fitted = fit_rows(watched, settings, options, start)
            is_pooled = fit.sample.same_id_without is not None
            # The fit checked every row that counts.
            labels = None if is_pooled else rows.map(fit.model.label_unchecked)
        self._adopt_fit(fit, fitted)
        if not is_pooled:
            self.labels_ = labels
        return self

    def fit_predict(self, X: Any, y: Any = None, **parameters: Any) -> Any:
        """Fit, and give each row's id.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or path(s)
            The rows. Summaries hold none to label, and raise `InputError` after the fit.
        y : None
            Ignored.
        **parameters : dict
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The ids, which are `labels_`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> len(set(ReplicableKMeans(2).fit_predict([[0], [0], [9]] * 10)))
        2
        """
        if not hasattr(self.fit(X, y, **parameters), "labels_"):
            raise InputError("Summaries hold no rows to label. Use fit(), then predict() on rows.")
        return self.labels_

    def fit_sampler(
        self, draw: Draw, *, n_samples: int | None = None, max_samples: float = MAX_SAMPLES
    ) -> Self:
        """Fit from sample access, with as many draws as make `rho_bound_` at most `rho`.

        That needs method="coreset", rounding="grid" and bounds. The draws are not kept, so there
        is no `labels_`, and no record for `is_far`.

        Parameters
        ----------
        draw : callable
            Given n, returns n fresh rows, or a pair (rows, counts) whose counts add up to n.
        n_samples : int, default=None
            Draw this many instead. Any settings will then do.
        max_samples : number, default=1e9
            Raise `InputError` before the long draw if more than this are needed.

        Returns
        -------
        self
            This estimator, fitted.

        Examples
        --------
        >>> import numpy as np
        >>> from samecluster import ReplicableKMeans
        >>> rng = np.random.default_rng(0)
        >>> model = ReplicableKMeans(2)
        >>> int(model.fit_sampler(lambda n: rng.random((n, 1)), n_samples=500).cluster_sizes_.sum())
        500
        """
        from samecluster.fitting.draws import fit_draws

        start = self._start()
        options = start.options(self._own_options())
        fit = fit_draws(draw, self._settings_from(start), options, n_samples, max_samples)
        fitted = FittedModel(fit.model, fit.sample, rho_limit=rho_limit(options), twin=fit.twin)
        self._adopt_fit(fit, replace(fitted, ancestors=start.ancestors))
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
        if advice := replicability_advice(fit, self._own_options()):
            warnings.warn(advice, ReplicabilityWarning, stacklevel=3)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file of this objective. `samecluster.load` reads any.

        Parameters
        ----------
        path : str or path
            A file that `save` or a command wrote.

        Returns
        -------
        estimator
            Fitted, without `labels_`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> ReplicableKMeans(2).fit([[0], [0], [9]] * 10).save("model.json")
        >>> ReplicableKMeans.load("model.json").n_clusters
        2
        """
        return cls.from_fitted(read_model(path))

    @classmethod
    def can_have(cls, settings: Settings) -> bool:
        """Say whether this class has the objective of some settings.

        Parameters
        ----------
        settings : Settings
            As from an estimator's `settings`.

        Returns
        -------
        bool
            Whether `from_settings` would take them.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, ReplicableKMedians
        >>> ReplicableKMedians.can_have(ReplicableKMeans().settings())
        False
        """
        return all(getattr(settings, name) == value for name, value in cls._fixed_settings)

    @classmethod
    def from_settings(cls, settings: Settings, **options: Any) -> Self:
        """Make an estimator with some settings.

        Parameters
        ----------
        settings : Settings
            As from an estimator's `settings`.
        **options : dict
            Other parameters, such as `n_jobs`.

        Returns
        -------
        estimator
            Not yet fitted.

        Examples
        --------
        >>> from samecluster import ReplicableClustering, ReplicableKMedians
        >>> ReplicableClustering.from_settings(ReplicableKMedians().settings()).power
        1.0
        """
        if not cls.can_have(settings):
            raise InputError(f"This is a {settings.goal.name} model, not a {cls.__name__}.")
        known = set(_SHAPING) & set(cls._get_param_names())
        shaping = {name: value for name in known if (value := getattr(settings, name)) is not None}
        return cls(random_state=settings.seed, **shaping, **options)

    @classmethod
    def from_fitted(cls, fitted: FittedModel) -> Self:
        """Make a fitted estimator whose parameters would fit the same model again.

        A model does not keep the `init` that it grew from, so such a one starts from itself.

        Parameters
        ----------
        fitted : FittedModel
            An estimator's `fitted_model_`.

        Returns
        -------
        estimator
            Fitted, without `labels_`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0], [0], [9]] * 10)
        >>> ReplicableKMeans.from_fitted(model.fitted_model_).fingerprint_ == model.fingerprint_
        True
        """
        settings = fitted.model.settings
        options: dict[str, Any] = {"weight_kind": fitted.sample.weight_kind}
        if fitted.rho_limit is not None:
            options["rho"] = fitted.rho_limit
        if settings.init is not None:
            options["init"] = fitted
        estimator = cls.from_settings(settings, **options)
        estimator._adopt(fitted)
        return estimator

    def __sklearn_clone__(self) -> Self:
        """A model in `init` is data, and stays fitted."""
        cloned: Self = super().__sklearn_clone__()
        if isinstance(init := getattr(self, "init", None), BaseEstimator):
            cloned.set_params(init=deepcopy(init))
        return cloned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing in ("impute", "skip")
        tags.transformer_tags.preserves_dtype = ["float64"]
        tags.non_deterministic = self.random_state is None
        return tags
