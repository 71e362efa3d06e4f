"""Estimators that minimise the mean of distanceᵖ."""

from typing import Any

from samecluster.estimators.base import ReplicableEstimator, unqualified


@unqualified
class PowerEstimator(ReplicableEstimator):
    """The parameters of every power objective. `ReplicableKMeans` describes them."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        epsilon: float = 0.05,
        random_state: Any = 0,
        method: str = "direct",
        oracle: Any = None,
        n_components: int | str | None = None,
        scale: Any = None,
        bounds: Any = None,
        transforms: Any = None,
        categorical: Any = None,
        missing: str = "error",
        missing_values: Any = None,
        column_weights: Any = None,
        metric: str = "euclidean",
        n_init: int | None = None,
        max_iter: int | None = None,
        init: Any = None,
        rounding: str = "lattice",
        opt: float | None = None,
        protocol: int | None = None,
        rho: float = 0.1,
        weight_kind: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.epsilon = epsilon
        self.random_state = random_state
        self.method = method
        self.oracle = oracle
        self.n_components = n_components
        self.scale = scale
        self.bounds = bounds
        self.transforms = transforms
        self.categorical = categorical
        self.missing = missing
        self.missing_values = missing_values
        self.column_weights = column_weights
        self.metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.init = init
        self.rounding = rounding
        self.opt = opt
        self.protocol = protocol
        self.rho = rho
        self.weight_kind = weight_kind
        self.n_jobs = n_jobs
        self.verbose = verbose


class ReplicableKMeans(PowerEstimator):
    """K-means that usually returns the same model, bit for bit, on another sample.

    Parameters
    ----------
    n_clusters : int, default=8
    epsilon : float, default=0.05
        The share of extra cost to spend, on average over seeds. More buys matches with fewer rows.
        0 rounds nothing: the same rows then give the same model, and new rows never do.
    random_state : int or None, default=0
        The seed that sites share. None draws one and records it in `seed_`.
    method : {"direct", "coreset"}, default="direct"
        "direct" rounds the centres, and needs the fewest rows. "coreset" is the paper's method.
    oracle : clusterer or callable, default=None
        What the coreset method runs on its coreset: a scikit-learn clusterer that takes weights,
        or a function (points, weights, k, seed) that returns centres.
    n_components : int, "auto" or None, default=None
        Cluster after a shared random projection to this many dimensions.
    scale : None, "std" or array of shape (n_features,), default=None
        Divide the columns by these numbers, or by their deviations.
    bounds : (low, high) or None, default=None
        Numbers, or arrays of shape (n_features,). Rows are clipped and centres stay inside.
        None or an infinity leaves a side open.
    transforms : str, tuple, dict or None, default=None
        "log", "log1p", "sqrt", "asinh" or ("asinh", cofactor), for all numeric columns, or as
        {column: transform}. A column is a name or an index.
    categorical : list, "auto" or None, default=None
        Columns that hold categories. "auto" takes text, category and Boolean ones with few values.
    missing : {"error", "impute"}, default="error"
        "impute" fills a blank number with its column's centre, and makes a blank a category.
    metric : {"euclidean", "cosine"}, default="euclidean"
    n_init, max_iter : int or None, default=None
        Starts of the search, and Lloyd steps. None chooses. They change the fingerprint.
    rounding : {"lattice", "grid"}, default="lattice"
        How the coreset method rounds. "grid" with `bounds` gives a proved `rho_bound_`.
    opt : float or None, default=None
        The optimal mean cost, if known, for the coreset method.
    protocol : int or None, default=None
        The version of everything that decides the bits. None is the latest.
    rho : float, default=0.1
        Warn when `rho_` is above this. It never changes the model.
    weight_kind : {"auto", "counts", "importance"}, default="auto"
        What weights mean for the sample size. It never changes the model.
    n_jobs : int or None, default=None
        Threads. None is all cores.
    verbose : int, default=0
        Report each pass over the rows on standard error.

    Attributes
    ----------
    fingerprint_ : str
        SHA-256 of the replicable state: the settings, `scale_`, `components_` and the centres.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the units of the data, with a share for each category. `center_names_` names the columns.
    scale_ : ndarray of shape (n_features,) or None
    components_ : ndarray of shape (n_components, n_features) or None
    seed_ : int
    coreset_ : Coreset
        The weighted points that the oracle ran on, with method="coreset". It is not saved.
    labels_ : ndarray of shape (n_samples,)
        This and the rest describe one sample, and differ between sites.
    inertia_ : float
        The weighted sum of distanceᵖ, after clipping, scaling and projection.
    cluster_means_ : ndarray of shape (n_clusters, n_features)
    cluster_sizes_ : ndarray of shape (n_clusters,)
    rounding_cost_ : float
        The cost over that of the unrounded centres.
    rho_ : float
        The estimated chance that another sample of this size gives another model.
    rho_bound_ : float or None
        A proved upper bound on that chance, when every step is a proved one.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).exponential(size=(2, 200_000, 1))
    >>> ReplicableKMeans(2).fit(a).fingerprint_ == ReplicableKMeans(2).fit(b).fingerprint_
    True
    """

    _fixed_settings = (("objective", "power"), ("power", 2.0))


class ReplicableKMedians(PowerEstimator):
    """Replicable k-medians: minimise the mean Euclidean distance, which resists outliers.

    It has the parameters and attributes of `ReplicableKMeans`.
    """

    _fixed_settings = (("objective", "power"), ("power", 1.0))


class ReplicableClustering(PowerEstimator):
    """Replicable (k, p)-clustering: minimise the mean of distance to the `power`, at least 1.

    Its other parameters and its attributes are those of `ReplicableKMeans`.
    """

    _fixed_settings = (("objective", "power"),)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        power: float = 2.0,
        epsilon: float = 0.05,
        random_state: Any = 0,
        method: str = "direct",
        oracle: Any = None,
        n_components: int | str | None = None,
        scale: Any = None,
        bounds: Any = None,
        transforms: Any = None,
        categorical: Any = None,
        missing: str = "error",
        missing_values: Any = None,
        column_weights: Any = None,
        metric: str = "euclidean",
        n_init: int | None = None,
        max_iter: int | None = None,
        init: Any = None,
        rounding: str = "lattice",
        opt: float | None = None,
        protocol: int | None = None,
        rho: float = 0.1,
        weight_kind: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it cannot take **kwargs.
        super().__init__(
            n_clusters, epsilon=epsilon, random_state=random_state, method=method, oracle=oracle,
            n_components=n_components, scale=scale, bounds=bounds, rounding=rounding, opt=opt,
            transforms=transforms, categorical=categorical, missing=missing, metric=metric,
            missing_values=missing_values, column_weights=column_weights,
            n_init=n_init, max_iter=max_iter, init=init,
            protocol=protocol, rho=rho, weight_kind=weight_kind, n_jobs=n_jobs, verbose=verbose,
        )  # fmt: skip
        self.power = power
