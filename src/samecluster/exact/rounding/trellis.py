"""Rounding to a shifted trellis lattice, whose cells are much rounder than a grid's.

The lattice is the integer vectors whose residues mod 4 pass a convolutional parity check
(Ungerboeck's one-dimensional codes). Its chance of a miss is measured, not proved.
"""

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats, Ints
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.randomness import SharedRandom

# Check polynomials on the low and the high bit of the residues, by number of states.
PARITY_CHECKS = {8: (0o13, 0o04), 64: (0o103, 0o024), 256: (0o515, 0o362)}
RMS_ERROR = 0.52  # per coordinate, in steps
_SEGMENT = 1 << 14  # bounds the decoder's memory
_FORBIDDEN = 1e6


@compiled
def _viterbi(
    costs: Floats, low: int, high: int, best: Floats, choices: NDArray[np.uint8], residues: Ints
) -> None:
    """Find the cheapest residues. A state holds the partial sums of the checks still open."""
    states = best.shape[1]
    for i in range(len(costs)):
        now, after = i & 1, 1 - (i & 1)
        for state in range(states):
            best[after, state] = np.inf
        for state in range(states):
            for residue in (state & 1, 2 + (state & 1)):  # the check that closes fixes the low bit
                target = (state ^ (low * (residue & 1)) ^ (high * (residue >> 1))) >> 1
                cost = best[now, state] + costs[i, residue]
                if cost < best[after, target]:
                    best[after, target] = cost
                    choices[i, target] = residue
    state = 0
    for other in range(states):
        if best[len(costs) & 1, other] < best[len(costs) & 1, state]:
            state = other
    for i in range(len(costs) - 1, -1, -1):
        residues[i] = choices[i, state]
        residue = residues[i]
        state = (state << 1) ^ (low * (residue & 1)) ^ (high * (residue >> 1))


def nearest_lattice_point(
    target: Floats, states: int = 256, scale: Floats | None = None, limit: Floats | None = None
) -> Floats:
    """The lattice point that minimises Σ((point − target)/scale)².

    A coordinate moves further than its `limit` only if no lattice point avoids that.
    """
    residues = np.arange(4.0)
    candidates = 4 * np.rint((target[:, None] - residues) / 4) + residues
    errors = np.abs(candidates - target[:, None])
    costs = np.square(errors if scale is None else errors / scale[:, None])
    if limit is not None:
        costs += _FORBIDDEN * (errors > limit[:, None])
    chosen = np.empty(len(target), np.int64)
    for start in range(0, len(target), _SEGMENT):
        part = slice(start, start + _SEGMENT)
        best = np.full((2, states), np.inf)
        best[0, 0] = 0.0
        choices = np.zeros((len(costs[part]), states), np.uint8)
        _viterbi(frozen(costs[part]), *PARITY_CHECKS[states], best, choices, chosen[part])
    return np.asarray(candidates[np.arange(len(target)), chosen])


def round_to_trellis(
    values: Floats,
    step: Floats | float,
    random: SharedRandom,
    *,
    deviation: Floats | None = None,
    limit: Floats | None = None,
) -> Floats:
    """Round a vector as a whole. Each value moves about `RMS_ERROR` steps, and at most two.

    `step` must be equal in both runs. `deviation`, the error wanted in each coordinate, and
    `limit`, the largest allowed, need only be close.
    """
    shift = 4 * random.uniform(values.shape)  # a whole period of the lattice
    point = nearest_lattice_point(
        values / step - shift,
        scale=None if deviation is None else deviation / step,
        limit=None if limit is None else limit / step,
    )
    return np.asarray((point + shift) * step)
