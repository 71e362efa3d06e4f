"""The demo's experiment: palettes from two disjoint halves of a photograph."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

from samecluster.arrays import Floats
from samecluster.diagnostics.confirmation.confirm import confirm
from samecluster.estimators import ReplicableKMeans
from samecluster.exact.distances import nearest

_FEW_PIXELS = 5_000
_MANY_COLOURS = 24
Palette = tuple[str, Floats]  # a fingerprint and its centres


@dataclass(frozen=True)
class PairedPalettes:
    fingerprints: tuple[str, str]  # of the first seed's two halves
    palettes: tuple[Floats, Floats]
    matches: int
    match_rate: float
    same_id: float
    cost: float


@dataclass(frozen=True)
class Confirmed:
    n_rows: int  # at each site
    matches: int  # of the two rounded models
    confirmed: int
    cost: float  # of the rounded model, which is the one that is confirmed


@dataclass(frozen=True)
class ManyColours:
    n_clusters: int
    steady: PairedPalettes  # the default fit, whose ids are steady
    scikit_learn: PairedPalettes


@dataclass(frozen=True)
class PhotographResult:
    n_rows: int  # in each half
    n_pairs: int
    samecluster: PairedPalettes
    scikit_learn: PairedPalettes
    few_pixels: Confirmed
    many_colours: ManyColours  # with those few pixels


def _fitted(rows: Floats, k: int, seed: int) -> ReplicableKMeans:
    return ReplicableKMeans(k, random_state=seed, bounds=(0, 255)).fit(rows)


def _replicable(rows: Floats, k: int, seed: int) -> Palette:
    return (model := _fitted(rows, k, seed)).fingerprint_, model.cluster_centers_


def _ordinary(rows: Floats, k: int, seed: int) -> Palette:
    centers = KMeans(k, random_state=seed).fit(rows).cluster_centers_
    return hashlib.sha256(centers.tobytes()).hexdigest(), centers


def _judged(pairs: list[list[Palette]], pixels: Floats, best_cost: float) -> PairedPalettes:
    agreement, costs = [], []
    for (_, first), (_, second) in pairs:
        (ours, our_costs), (theirs, their_costs) = nearest(pixels, first), nearest(pixels, second)
        agreement.append(np.mean(ours == theirs))
        costs += [our_costs.sum() / best_cost, their_costs.sum() / best_cost]
    matches = sum(a[0] == b[0] for a, b in pairs)
    a, b = pairs[0]
    same_id, cost = float(np.mean(agreement)), float(np.mean(costs))
    return PairedPalettes((a[0], b[0]), (a[1], b[1]), matches, matches / len(pairs), same_id, cost)


def _many_colours(pixels: Floats, n_pairs: int) -> ManyColours:
    """Both tools on two small samples a seed, judged on every tenth pixel."""
    judged = pixels[::10].copy()
    best_cost = KMeans(_MANY_COLOURS, n_init=10, random_state=0).fit(judged).inertia_
    samples = [
        np.random.default_rng(seed).choice(pixels, (2, _FEW_PIXELS), replace=False)
        for seed in range(n_pairs)
    ]
    ours, theirs = (
        [[fit(rows, _MANY_COLOURS, seed) for rows in pair] for seed, pair in enumerate(samples)]
        for fit in (_replicable, _ordinary)
    )
    return ManyColours(_MANY_COLOURS, *(_judged(x, judged, best_cost) for x in (ours, theirs)))


def split_photograph(k: int, n_pairs: int, progress: Callable[[int], None]) -> PhotographResult:
    """Fit both tools to both halves, for seeds 0 to `n_pairs` − 1."""
    pixels = load_sample_image("china.jpg").reshape(-1, 3).astype(np.float64)
    best_cost = KMeans(k, n_init=10, random_state=0).fit(pixels).inertia_
    ours, theirs, small, costs = [], [], [], []
    for seed in range(n_pairs):
        a, b = np.array_split(pixels[np.random.default_rng(seed).permutation(len(pixels))], 2)
        ours.append([_replicable(half, k, seed) for half in (a, b)])
        theirs.append([_ordinary(half, k, seed) for half in (a, b)])
        first = _fitted(a[:_FEW_PIXELS], k, seed)
        small.append(confirm(first.claim(), b[:_FEW_PIXELS]))
        costs.append(-first.rounded().score(pixels) / best_cost)
        progress(seed + 1)
    replicable, ordinary = (_judged(pairs, pixels, best_cost) for pairs in (ours, theirs))
    counts = sum(each.rank == 1 for each in small), sum(each.confirmed for each in small)
    few = Confirmed(_FEW_PIXELS, *counts, float(np.mean(costs)))
    return PhotographResult(
        len(pixels) // 2, n_pairs, replicable, ordinary, few, _many_colours(pixels, n_pairs)
    )
