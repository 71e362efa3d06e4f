"""Redraw the two experiments of "Replicable Clustering": two executions, side by side.

Usage: python examples/paper_experiments.py paper.png
"""

import argparse
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons

from samecluster import ReplicableKMeans

K = 3
CORNERS = [[-0.6, -0.6], [-0.6, 0.4], [0.4, -0.6], [0.4, 0.4]]
POPULATIONS = {
    "Two moons": lambda n, site: make_moons(n, noise=0.02, random_state=site)[0],
    "Four blobs": lambda n, site: make_blobs(
        n, centers=CORNERS, cluster_std=0.1, random_state=site
    )[0],
}


def draw_execution(axes: Axes, rows: np.ndarray, ordinary: KMeans, model: ReplicableKMeans) -> None:
    coreset = model.coreset_
    axes.scatter(*rows[:4000].T, s=2, color="0.78", label="sample")
    axes.scatter(
        *coreset.points.T, s=1500 * coreset.weights, facecolor="none", edgecolor="#0072B2",
        label="coreset, by weight",
    )  # fmt: skip
    axes.scatter(*ordinary.cluster_centers_.T, s=90, marker="x", color="#D55E00", label="ordinary")
    axes.scatter(*model.cluster_centers_.T, s=90, marker="*", color="black", label="replicable")
    axes.set_xlabel(
        f"fingerprint {model.fingerprint_[:8]}, cost {model.inertia_ / ordinary.inertia_:.2f} "
        "× ordinary"
    )
    axes.set(xticks=[], yticks=[], aspect="equal")
    axes.margins(0.1)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="paper_experiments.png")
    parser.add_argument("--rows", type=int, default=140_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)

    figure = Figure(figsize=(9, 8), layout="constrained")
    grid = figure.subplots(2, 2, sharex="row", sharey="row")
    for panels, (name, population) in zip(grid, POPULATIONS.items(), strict=True):
        fingerprints, ordinary_centers = set(), set()
        for site, axes in enumerate(panels, start=1):
            rows = population(arguments.rows, site)
            ordinary = KMeans(K, n_init=3, random_state=arguments.seed).fit(rows)
            model = ReplicableKMeans(
                K, method="coreset", epsilon=0.15, random_state=arguments.seed, rho=1
            ).fit(rows)
            draw_execution(axes, rows, ordinary, model)
            axes.set_title(f"{name}, execution {site}")
            fingerprints.add(model.fingerprint_)
            ordinary_centers.add(ordinary.cluster_centers_.tobytes())
        print(
            f"{name}: ordinary centres {'match' if len(ordinary_centers) == 1 else 'differ'}, "
            f"replicable centres {'match' if len(fingerprints) == 1 else 'differ'}"
        )
    legend = figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    for handle in legend.legend_handles:
        handle.set_sizes([60])
    figure.savefig(arguments.output, dpi=110)


if __name__ == "__main__":
    main()
