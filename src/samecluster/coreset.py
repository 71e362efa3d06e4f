"""Build a replicable coreset without clustering it, and count the samples that a proof needs."""

import math
from dataclasses import replace
from typing import Any

from samecluster.errors import InputError
from samecluster.estimators.power import ReplicableClustering
from samecluster.fitting.draws import required_schedule
from samecluster.fitting.fit import fit_source
from samecluster.inputs.opening import open_rows
from samecluster.inputs.rows import ColumnRequest
from samecluster.model.coreset import Coreset
from samecluster.model.parameters import probability, whole_number
from samecluster.model.settings import Settings

__all__ = ["Coreset", "build_coreset", "samples_for_bound", "samples_for_theorem"]


def build_coreset(
    X: Any, n_clusters: int = 8, *, sample_weight: Any = None, **parameters: Any
) -> Coreset:
    """A few weighted points on which to look for `n_clusters` centres, usually equal between runs.

    Parameters
    ----------
    X : array, data frame, Dask collection or path
        The rows.
    n_clusters : int, default=8
        The number of centres that the coreset must serve.
    sample_weight : array of shape (n_rows,) or column name, default=None
        Each row's weight.
    **parameters : dict
        Those of `ReplicableClustering`, such as `epsilon`, `power`, `random_state` and `bounds`.

    Returns
    -------
    Coreset
        The `coreset_` that a fit with these parameters would have.

    Examples
    --------
    >>> from samecluster.coreset import build_coreset
    >>> build_coreset([[0.0], [0.0], [0.0], [5.0]], 2).points
    array([[0.],
           [5.]])
    """
    estimator = ReplicableClustering(n_clusters, **parameters).set_params(method="coreset")
    settings = estimator.settings()
    options = replace(estimator.options(), oracle=None)
    with open_rows(X, sample_weight, options.n_jobs, ColumnRequest.of(settings)) as rows:
        coreset = fit_source(rows.source, rows.settle(settings), options).coreset
    assert coreset is not None
    return coreset


def samples_for_bound(
    n_clusters: int, n_features: int, *, bounds: Any, rho: float = 0.1, **parameters: Any
) -> int:
    """The fewest rows at which `rho_bound_` is at most `rho`: what `fit_sampler` would draw.

    Parameters
    ----------
    n_clusters, n_features : int
        The numbers of centres and of columns.
    bounds : pair of numbers or of sequences
        The box that holds the rows.
    rho : float, default=0.1
        The chance of another model that the proof may allow.
    **parameters : dict
        Those of `ReplicableClustering`, such as `epsilon`, `power` and `opt`.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> from samecluster.coreset import samples_for_bound
    >>> loose = samples_for_bound(2, 1, bounds=(0, 1), rho=0.2, opt=0.01)
    >>> loose < samples_for_bound(2, 1, bounds=(0, 1), rho=0.1, opt=0.01)
    True
    """
    proved = {"method": "coreset", "rounding": "grid", "bounds": bounds}
    settings = ReplicableClustering(n_clusters, **(proved | parameters)).settings()
    columns = whole_number("n_features", n_features, 1)
    return required_schedule(settings, columns).rows_for(probability("rho", rho))


def samples_for_theorem(
    n_clusters: int,
    n_features: int,
    *,
    bounds: Any,
    opt: float,
    rho: float = 0.1,
    delta: float = 0.05,
    epsilon: float = 0.05,
    power: float = 2.0,
) -> float:
    """The draws that the paper's worst-case constants ask for, to grow the tree alone.

    With these the cost is within 1 + `epsilon` of the oracle's factor, except with probability
    `delta`. The constants are reconstructed from the authors' talk.

    Parameters
    ----------
    n_clusters, n_features : int
        The numbers of centres and of columns.
    bounds : pair of numbers or of sequences
        The box that holds the rows.
    opt : float
        The optimal mean cost.
    rho : float, default=0.1
        The chance of another model.
    delta : float, default=0.05
        The chance of a higher cost.
    epsilon : float, default=0.05
        The share of extra cost.
    power : float, default=2.0
        The power of the distance in the cost.

    Returns
    -------
    float
        The number of draws. It is infinite when a float cannot hold it.

    Examples
    --------
    >>> from samecluster.coreset import samples_for_theorem
    >>> samples_for_theorem(3, 2, bounds=(0, 1), opt=0.01) > 1e30
    True
    """
    d = whole_number("n_features", n_features, 1)
    settings = Settings(
        n_clusters, power=power, epsilon=epsilon, method="coreset", bounds=bounds, opt=opt
    ).for_columns(d)
    rho, delta = probability("rho", rho), probability("delta", delta)
    if settings.box is None or settings.opt is None or (settings.box[0] == settings.box[1]).all():
        raise InputError("The theorem needs opt, and bounds of some width.")
    side = float((settings.box[1] - settings.box[0]).max())
    # Everything is in logarithms, and in units in which the box fits the unit cube.
    log_opt, log_diameter = math.log(opt) - power * math.log(side), math.log(d) / 2
    log_share = math.log(epsilon) * power
    log_depth = math.log(5) + power * log_diameter - log_share - log_opt
    depth = max(1, math.ceil(log_depth / math.log(2) / power + 1))
    log_neighbours = d * (math.log(32) + log_diameter - log_share)
    log_gamma = log_share - math.log(5 * depth * n_clusters) - log_neighbours
    log_gamma -= power * (math.log(2) + log_diameter)
    thresholds = (
        log_gamma + log_opt + power * level * math.log(2) for level in range(1, depth + 1)
    )
    return sum(_heavy_hitter_draws(min(log, 0.0), rho / depth, delta / depth) for log in thresholds)


def _heavy_hitter_draws(log_threshold: float, rho: float, delta: float) -> float:
    """The paper's count for one level, with a tolerance of half the threshold."""
    if log_threshold < -300:
        return math.inf
    half = math.exp(log_threshold) / 2
    candidates = math.log(2 / (delta * half)) / half
    tests = 648 * (math.log(2 / delta) + (candidates + 1) * math.log(2))
    return candidates + tests / (rho * half) / (rho * half)
