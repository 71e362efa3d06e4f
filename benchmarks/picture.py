"""Draw the README's picture: two sites, one seed, with scikit-learn and with samecluster."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons

from samecluster import ReplicableKMeans

ROWS, CLUSTERS, SHOWN = 1_000_000, 5, 3000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="docs/images/two-sites.png")
    sites = {name: make_moons(ROWS, noise=0.1, random_state=i)[0] for i, name in enumerate("AB")}
    tools = {
        "scikit-learn": KMeans(CLUSTERS, random_state=0),
        "samecluster": ReplicableKMeans(CLUSTERS),
    }
    figure = Figure(figsize=(11, 2.4), layout="constrained")
    panels = iter(figure.subplots(1, 4))
    for tool, estimator in tools.items():
        for site, rows in sites.items():
            fit, panel = estimator.fit(rows), next(panels)
            colours = {"c": fit.labels_[:SHOWN], "cmap": "tab10", "vmin": -0.5, "vmax": 9.5}
            panel.scatter(*rows[:SHOWN].T, s=3, linewidths=0, **colours)
            for label, center in enumerate(fit.cluster_centers_):
                ring = {"boxstyle": "circle,pad=0.15", "facecolor": "white"}
                panel.text(*center, str(label), ha="center", va="center", bbox=ring)
            first = np.array2string(fit.cluster_centers_[0], precision=6, separator=", ")
            panel.set(
                title=f"{tool}, site {site}", xlabel=f"centre 0: {first}", xticks=[], yticks=[]
            )
            panel.set(xlim=(-1.4, 2.4), ylim=(-0.9, 1.4))
    figure.savefig(parser.parse_args().output, dpi=110)


if __name__ == "__main__":
    main()
