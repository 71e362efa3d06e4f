"""Draw the centres that two sites get from 20,000 images each, in the order of their ids."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

from benchmarks.steady import CASES, agreement
from samecluster import ReplicableKMeans

SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="docs/images/steady-ids.png")
    case = CASES["images"]
    *samples, others = case.split(SEED)
    tools = {
        "scikit-learn": [KMeans(case.k, random_state=SEED).fit(rows) for rows in samples],
        "samecluster": [ReplicableKMeans(case.k, random_state=SEED).fit(rows) for rows in samples],
    }
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    for panel, (tool, fits) in zip(figure.subplots(2), tools.items(), strict=True):
        strips = [np.hstack(fit.cluster_centers_.reshape(-1, 28, 28)) for fit in fits]
        panel.imshow(np.vstack(strips), cmap="gray_r", vmin=0, vmax=255)
        panel.set_xticks(14 + 28 * np.arange(case.k), map(str, range(case.k)))
        panel.set_yticks([14, 42], ["site A", "site B"])
        panel.tick_params(length=0)
        panel.set_title(f"{tool}: {agreement(fits, others)[0]:.0%} of new images get the same id")
    panel.set_xlabel("cluster id")
    figure.savefig(parser.parse_args().output, dpi=100)


if __name__ == "__main__":
    main()
