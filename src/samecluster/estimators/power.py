"""Estimators that minimise the mean of distanceᵖ."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from samecluster.estimators.base import ReplicableEstimator
from samecluster.estimators.describing import described_like
from samecluster.estimators.fitted import unqualified


@dataclass(repr=False, eq=False)
class CommonParameters(ReplicableEstimator):
    """The first parameters of every objective."""

    n_clusters: int = 8
    _: KW_ONLY
    epsilon: float = 0.05
    random_state: Any = 0
    method: str = "auto"
    oracle: Any = None
    n_components: int | str | None = None
    scale: Any = None
    bounds: Any = None
    transforms: Any = None
    categorical: Any = None
    missing: str = "error"
    missing_values: Any = None
    column_weights: Any = None


@unqualified
@dataclass(repr=False, eq=False)
class PowerEstimator(CommonParameters):
    """The parameters of every power objective. `ReplicableKMeans` describes them."""

    _: KW_ONLY
    metric: str = "euclidean"
    n_init: int | None = None
    max_iter: int | None = None
    init: Any = None
    rounding: str = "lattice"
    opt: float | None = None
    protocol: int | None = None
    rho: float | None = None
    weight_kind: str = "auto"
    n_jobs: int | None = None
    verbose: int = 0


class ReplicableKMeans(PowerEstimator):
    """K-means that gives another sample the same ids, and the same bits where rows suffice.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    epsilon : float, default=0.05
        The share of extra cost that rounding may add, on average over seeds. More buys matches
        with fewer rows. With 0 nothing is rounded, so only equal rows give equal bits.
    random_state : int or None, default=0
        The seed that sites share. None draws one and records it in `seed_`.
    method : {"auto", "direct", "steady", "coreset"}, default="auto"
        "auto" finds a good clustering with steady ids, and rounds it from 7·k²·d/epsilon rows.
        "direct" rounds at any size. "steady", for k-means, gives up some of the gain for
        steadier ids, and never rounds. "coreset" is the paper's method.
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
    missing : {"error", "impute", "skip"}, default="error"
        "impute" fills a blank number with its column's centre, and makes a blank a category.
        "skip", for k-means, measures distances and means on the known values only.
    missing_values : list, dict or None, default=None
        Codes that mean a blank, such as -99: for all columns, or as {column: list}.
    column_weights : dict or None, default=None
        As {column: weight}. Each multiplies its column's share of the squared distance, after
        scaling.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", rows are brought to unit length first.
    n_init : int or None, default=None
        Starts of the search. None chooses. It changes the fingerprint.
    max_iter : int or None, default=None
        Lloyd steps. None chooses. It changes the fingerprint.
    init : centres, a fitted model, its path, "k-means++", "random" or None, default=None
        Cluster j grows from centre j, and the fit places any further clusters. Named columns are
        matched by name, and taken in this order. A model also brings its preparation, learnt
        scales included, and becomes an ancestor. The last three mean the method's own start.
    rounding : {"lattice", "grid"}, default="lattice"
        How the coreset method rounds. "grid" with `bounds` gives a proved `rho_bound_`.
    opt : float or None, default=None
        The optimal mean cost, if known, for the coreset method.
    protocol : int or None, default=None
        The version of everything that decides the bits. None is the last that changed the
        method, or a later one if a setting needs it.
    rho : float or None, default=None
        Warn when `rho_` is above this. None asks nothing of the default method, and is 0.1 for
        the others. 1 silences the warning. It never changes the model.
    weight_kind : {"auto", "counts", "importance"}, default="auto"
        What weights mean for the sample size, which decides whether the default method rounds.
    n_jobs : int or None, default=None
        Threads. None is all cores.
    verbose : int, default=0
        Report each pass over the rows on standard error.

    Attributes
    ----------
    fingerprint_ : str
        SHA-256 of the replicable state: the settings, `scale_`, `components_` and the centres.
    centers_fingerprint_ : str
        The same, extended to centres that were unprojected.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the units of the data, with a share for each category.
    center_names_ : tuple of str
        What each column of the centres is: a column's name, or "column=category".
    scale_ : ndarray of shape (n_features,) or None
        What the columns are divided by.
    components_ : ndarray of shape (n_components, n_features) or None
        The projection.
    seed_ : int
        The seed that was used.
    coreset_ : Coreset
        The weighted points that the oracle ran on, with method="coreset". It is not saved.
    rounded_ : bool
        Whether the centres were rounded, so that another sample can give the same bits.
    labels_ : ndarray of shape (n_samples,)
        Each row's id. This and the rest describe one sample, and differ between sites.
    inertia_ : float
        The weighted sum of distanceᵖ, after the preparation.
    cluster_means_ : ndarray of shape (n_clusters, n_features)
        The true mean of each cluster's rows. A cluster of one row has its blurred centre.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        The weight of each cluster's rows.
    rounding_cost_ : float
        The cost over that of the unrounded centres or, if steady, after three more Lloyd steps.
    partition_cost_ : float or None
        With a projection, the labels' cost in the unprojected columns, over an ordinary fit's.
    rho_ : float or None
        The estimated chance that another sample of this size gives other bits. It is 1 for an
        unrounded default model, and None for a steady one.
    rho_bound_ : float or None
        A proved upper bound on that chance, when every step is a proved one.
    confirmation_rate_ : float or None
        The estimated chance that `confirm` finds this model, or its rounded twin, in such a
        sample. It is not saved.
    same_id_ : float or None
        The estimated share of rows to which a fit to such a sample gives the same id. It is no
        evidence of clusters. None for the direct and coreset methods.
    same_id_without_ : dict of str to float, or None
        For a fit to summaries, by site: the share of all rows that keep their id in a fit without
        it. Of many sites, only those that hold most of a cluster are tried, and the rest have None.
    n_empty_rows_ : int
        With missing="skip", the rows that had no known value, and were left out.
    n_iter_ : int
        The Lloyd steps behind the centres.
    cluster_names_ : tuple of str or None
        What `set_cluster_names` stored.
    ancestors_ : tuple of str
        Fingerprints of the models whose ids this one inherits, oldest first.
    retired_ : tuple of int
        Clusters that `refresh` found gone, and that keep their places.
    found_at_ : int or None
        If `confirm` found this model, its place in the list.
    n_features_in_ : int
        The number of columns in the fit, with any that categorical="auto" left out of a frame.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.
    fitted_model_ : FittedModel
        All that a model file holds.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans
    >>> a, b = np.random.default_rng(0).exponential(size=(2, 200_000, 1))
    >>> ReplicableKMeans(2).fit(a).fingerprint_ == ReplicableKMeans(2).fit(b).fingerprint_
    True
    """

    _fixed_settings = (("objective", "power"), ("power", 2.0))


@described_like(ReplicableKMeans)
class ReplicableKMedians(PowerEstimator):
    """Replicable k-medians: minimise the mean Euclidean distance, which resists outliers.

    Examples
    --------
    >>> from samecluster import ReplicableKMedians
    >>> model = ReplicableKMedians(1, epsilon=0).fit([[0], [1], [1], [1], [2], [90]])
    >>> bool(model.cluster_centers_[0, 0] < 3)
    True
    """

    _fixed_settings = (("objective", "power"), ("power", 1.0))


@described_like(ReplicableKMeans)
@dataclass(repr=False, eq=False)
class ReplicableClustering(PowerEstimator):
    """Replicable (k, p)-clustering: minimise the mean of distance to a power.

    Parameters
    ----------
    power : float, default=2.0
        At least 1, which is k-medians. 2 is k-means, and more minds far rows more.

    Examples
    --------
    >>> from samecluster import ReplicableClustering
    >>> model = ReplicableClustering(2, power=3).fit([[0], [1], [2], [20], [21]])
    >>> sorted(model.cluster_sizes_.tolist())
    [2.0, 3.0]
    """

    _fixed_settings = (("objective", "power"),)
    _: KW_ONLY
    power: float = 2.0
