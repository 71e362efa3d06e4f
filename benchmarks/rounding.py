"""How often a small move changes the rounded point, for each way of rounding.

A point moved by Δ changes with probability about rate·|Δ|/τ, where τ is the RMS error per
coordinate. The rows needed for a match grow as the square of the rate.
"""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.reporting import print_header, print_row
from samecluster.arrays import Floats
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import grid, tree, trellis
from samecluster.fitting.constants.direct import DIRECT

Rounder = Callable[[Floats, SharedRandom], Floats]


def on_grid(values: Floats, random: SharedRandom) -> Floats:
    return grid.round_to_grid(values, np.sqrt(12), random)


def on_trellis(values: Floats, random: SharedRandom) -> Floats:
    return trellis.round_to_trellis(values, 1 / trellis.RMS_ERROR, random)


def on_tree(values: Floats, random: SharedRandom) -> Floats:
    size = len(values)
    steps = np.full(size, 1 / tree.rms_error(size))
    beam = DIRECT.beam_for(size)
    return tree.round_to_tree(values, steps, np.eye(size), random, beam=beam)


def measure(rounder: Rounder, size: int, points: int, move: float) -> tuple[float, float, float]:
    """The rate, its standard error, and τ, which each rounder above aims to make 1."""
    rng, misses, errors = np.random.default_rng(size), 0, []
    for seed in range(points):
        values, direction = rng.normal(0, 100, size), rng.normal(size=size)
        moved = values + direction * (move / np.linalg.norm(direction))
        rounded = rounder(values, SharedRandom(seed))
        misses += not np.array_equal(rounded, rounder(moved, SharedRandom(seed)))
        errors.append(np.mean(np.square(rounded - values)))
    error = float(np.sqrt(np.mean(errors)))
    rate = misses / points * error / move
    return rate, rate * np.sqrt(1 / max(misses, 1) - 1 / points), error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=6000)
    points = parser.parse_args().points
    print_header("Numbers rounded", "Grid", "Trellis lattice", "Tree code")
    for size in (6, 24, 80, 400):
        found = [
            measure(on_grid, size, points, 0.6 / np.sqrt(size)),
            measure(on_trellis, size, points, 0.2),
            measure(on_tree, size, min(points, 60_000 // size), 0.2),
        ]
        print_row([size, *(f"{rate:.2f} ± {1.96 * spread:.2f}" for rate, spread, _ in found)])


if __name__ == "__main__":
    main()
