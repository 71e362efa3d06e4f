"""Shared randomness: every value is a hash of (seed, stage, item), never of draw order."""

import hashlib
import json
import math

import numpy as np

from samecluster.arrays import Floats, Ints, Words
from samecluster.exact.elementary import cos_of_half_turns, log

Size = int | tuple[int, ...]

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIX_FIRST = np.uint64(0xBF58476D1CE4E5B9)
MIX_SECOND = np.uint64(0x94D049BB133111EB)


def _mix(words: Words) -> Words:
    """The SplitMix64 finaliser."""
    words = (words ^ (words >> np.uint64(30))) * MIX_FIRST
    words = (words ^ (words >> np.uint64(27))) * MIX_SECOND
    return words ^ (words >> np.uint64(31))


def _unit_interval(words: Words) -> Floats:
    return ((words >> np.uint64(12)).astype(np.float64) + 0.5) / (1 << 52)


class SharedRandom:
    """Random values that any two runs with one seed agree on.

    Nothing is consumed: asking twice gives the same values. Use `at` for independent ones.

    >>> offsets = SharedRandom(7).at("weights", 3).uniform(10)
    """

    def __init__(self, seed: int, *path: str | int) -> None:
        self.seed = int(seed)
        self.path = tuple(step if isinstance(step, str) else int(step) for step in path)
        name = json.dumps([self.seed, *self.path]).encode()
        self.key = int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "little")

    def at(self, *path: str | int) -> "SharedRandom":
        """The independent randomness of a stage or item."""
        return SharedRandom(self.seed, *self.path, *path)

    def uniform(self, shape: Size) -> Floats:
        """Values in (0, 1). Each depends on its flat position alone."""
        count = shape if isinstance(shape, int) else math.prod(shape)
        return self.uniform_for(np.arange(count)[:, None]).reshape(shape)

    def uniform_for(self, items: Ints) -> Floats:
        """One value in (0, 1) for each row of integers, whatever the other rows are."""
        words = np.full(len(items), self.key, dtype=np.uint64)
        for column in items.astype(np.uint64).T:
            words = _mix(words + (column + np.uint64(1)) * GOLDEN_GAMMA)
        return _unit_interval(words)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * float(self.uniform(1)[0])

    def normal(self, shape: Size) -> Floats:
        radius = np.sqrt(-2 * log(self.at("radius").uniform(shape)))
        return np.asarray(radius * cos_of_half_turns(self.at("angle").uniform(shape)))

    def bell(self, shape: tuple[int, ...]) -> Floats:
        """Nearly standard normal values, each a sum of four uniform ones: quicker than `normal`."""
        places = np.arange(1, math.prod(shape) + 1, dtype=np.uint64)
        words = _mix(places * GOLDEN_GAMMA + np.uint64(self.key))
        parts = words.view(np.uint16).reshape(-1, 4).astype(np.int32)
        sums = (parts[:, 0] + parts[:, 1]) + (parts[:, 2] + parts[:, 3])
        return np.asarray((sums - 2 * 65535) * (math.sqrt(3) / 65536)).reshape(shape)

    def gumbel(self, shape: Size) -> Floats:
        return -log(-log(self.uniform(shape)))

    def signs(self, shape: Size) -> Floats:
        return np.where(self.uniform(shape) < 0.5, -1.0, 1.0)
