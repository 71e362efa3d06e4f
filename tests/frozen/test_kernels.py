"""The bits of each kernel that protocols share."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

from samecluster.exact import distances, elementary, linalg
from samecluster.exact.blanks import pairwise_known
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.rounding import grid, ladder, tree, trellis
from samecluster.exact.screening import Screen
from samecluster.exact.shares import Planes
from samecluster.exact.sparse import dense, unit_rows
from samecluster.exact.sums import ExactSums, scaling_for
from samecluster.exact.transforms import TRANSFORMS, transform_named
from samecluster.exact.whole import WholeVectors
from samecluster.fitting.coreset.cuts import shared_cuts
from samecluster.fitting.search.breathing import WholePoints, breathe, seeds
from samecluster.fitting.search.ordering import canonical_order
from samecluster.model.categories import BLANK, BLANK_SPELLINGS, OTHER, codes_of
from samecluster.model.encoding import Encoding
from samecluster.passes.branches import Clumps, gather_branches
from samecluster.passes.categories import weigh_categories
from samecluster.passes.cells import gather_cells
from samecluster.passes.clusters import ByNearest, sums_by
from samecluster.passes.covariance import covariance_times
from samecluster.passes.radius import covering_radius
from samecluster.passes.sharing import Scoring, share_rows
from samecluster.passes.subsample import subsample
from samecluster.passes.survey import survey
from samecluster.passes.tally import Data, moments, tally
from samecluster.sources.arrays import ArraySource
from tests.frozen.recording import bits, pinned

RANDOM = SharedRandom(5, "kernels")
ROWS = RANDOM.at("rows").normal((700, 9)) * np.arange(1, 10) + 1000
COUNTS = np.floor(4 * RANDOM.at("counts").uniform(700))
CENTERS = ROWS[:5] + 0.25
VALUES = RANDOM.at("values").normal(450) * 40
POSITIVE = np.ldexp(RANDOM.at("positive").uniform(600), np.arange(-300, 300, dtype=np.int32))
SQUARE = linalg.matmul((ROWS - 1000).T, ROWS - 1000)
DATA = Data(ArraySource(ROWS, COUNTS), ROWS.min(axis=0), ROWS.max(axis=0))
AXES = np.tile(linalg.orthonormal_rows(RANDOM.normal((4, 9))), (5, 1, 1))


def exact_sums(weights):
    sums, scaling = ExactSums(5, 9, squares=True), scaling_for(np.full((5, 9), 100.0))
    sums.add(ROWS, weights, np.arange(700, dtype=np.int32) % 5, CENTERS, scaling)
    return sums.averages(scaling)


def surveyed():
    facts = survey(ArraySource(ROWS, COUNTS / 3), 4, (np.full(9, 990.0), np.full(9, 1020.0)))
    return facts.low, facts.high, facts.distinct, facts.copies, facts.weight, facts.weight_exponent


def branches():
    root = Clumps(np.ones(1), DATA.low[None], np.zeros(1), DATA.low[None], DATA.high[None])
    cuts = shared_cuts(DATA.low, DATA.high, RANDOM, 100)
    return gather_branches(DATA.source, cuts, np.full((1, 2), -1), np.zeros(1, int), root, 12)


def tree_code(size, beam):
    factor = np.eye(size) * 0.3 + np.tril(RANDOM.normal((size, size)), -1) * 0.03
    limit = np.full(size, 0.8)
    return tree.round_to_tree(VALUES[:size], np.ones(size), factor, RANDOM, beam=beam, limit=limit)


KERNELS = {
    "uniform": lambda: (RANDOM.uniform(99), RANDOM.between(2, 3), RANDOM.signs(99)),
    "uniform for items": lambda: RANDOM.uniform_for(np.arange(-30, 30).reshape(-1, 3)),
    "normal and gumbel": lambda: (RANDOM.normal(999), RANDOM.gumbel(999)),
    "logarithms": lambda: (elementary.log2(POSITIVE), elementary.log(POSITIVE), elementary.log2(0)),
    "exp2": lambda: elementary.exp2(VALUES * 12),
    "power": lambda: [elementary.power(POSITIVE, p) for p in (0, 1, 0.5, -0.5, 2, 1.75, -0.25)],
    "cosine": lambda: elementary.cos_of_half_turns(RANDOM.uniform(99)),
    "sums": lambda: (linalg.total(ROWS), linalg.mean(ROWS, 1), linalg.dot(VALUES, VALUES)),
    "matmul": lambda: (SQUARE, linalg.matmul(ROWS, SQUARE)),
    "cholesky": lambda: (linalg.cholesky(SQUARE), linalg.cholesky(np.ones((3, 3)))),
    "solve_lower": lambda: linalg.solve_lower(linalg.cholesky(SQUARE), SQUARE),
    "matrix_root": lambda: [linalg.matrix_root(SQUARE, steps) for steps in (8, 12)],
    "orthonormal_rows": lambda: linalg.orthonormal_rows(ROWS[:12]),
    "nearest": lambda: [distances.nearest(ROWS[:, :d], CENTERS[:, :d]) for d in (1, 4, 9)],
    "nearest on ties": lambda: distances.nearest(np.rint(ROWS[:, :2]), np.rint(ROWS[:30, :2])),
    "pairwise": lambda: (distances.pairwise(ROWS, CENTERS), distances.gaps(CENTERS)),
    "exact sums": lambda: [exact_sums(weights) for weights in (None, COUNTS, COUNTS * 1e12)],
    "grid": lambda: grid.round_to_grid(VALUES, 0.7, RANDOM),
    "ladder": lambda: ladder.round_to_ladder(POSITIVE, 3.0, RANDOM),
    "outlying ladder": lambda: ladder.round_outlying_logs(VALUES / 10, 2.0, 1.0, RANDOM),
    "tree code": lambda: [tree_code(*each) for each in ((1, 8), (6, 256), (40, 64), (90, 2048))],
    "trellis": lambda: trellis.round_to_trellis(
        VALUES, 0.7, RANDOM, deviation=1 + RANDOM.uniform(450), limit=np.full(450, 0.9)
    ),
    "small trellises": lambda: [trellis.nearest_lattice_point(VALUES, n) for n in (8, 64)],
    "survey": surveyed,
    "moments": lambda: moments(DATA),
    "tally": lambda: [tally(DATA, CENTERS, p, 0.01) for p in (2.0, 1.0, 3.5)],
    "tally of tight clusters": lambda: tally(Data(DATA.source, DATA.low, DATA.high * 99), CENTERS),
    "cells": lambda: gather_cells(DATA, tally(DATA, CENTERS), AXES / 5, np.full((5, 4), 3.5)),
    "covariance": lambda: covariance_times(DATA, tally(DATA, CENTERS), AXES),
    "branches": branches,
    "radius": lambda: covering_radius(
        DATA.source, partial(distances.nearest, centers=CENTERS), 0.1
    ),
    "order": lambda: [canonical_order(ROWS[:k], RANDOM) for k in (7, 512, 513)],
}

WIDE = np.maximum(RANDOM.at("wide").normal((300, 40)) - 1.2, 0)
TEXTS = ["a", "A", " a ", "e\u0301", "é", "日本", "3", "3.0", "003", "-0", "1e3", "9" * 16, "True"]
TEXTS += ["2024-01-31T00:00:00.000", "2024-01-31 09:30:00.0", "09:30:00.5"]


def transformed(name):
    transform = transform_named(name)
    values = np.append(POSITIVE, VALUES if name.startswith("asinh") else [])
    return transform.forward(values), transform.inverse(VALUES)


def cluster_sums(rows):
    data = Data(ArraySource(rows, COUNTS[:300]), WIDE.min(axis=0), WIDE.max(axis=0))
    return sums_by(data, ByNearest(Screen(WIDE[:6])), 6)


def subsampled(most_rows, most_values):
    kept = subsample(ArraySource(WIDE, COUNTS[:300]), most_rows, most_values, RANDOM.key)
    return dense(kept.rows), kept.weights, kept.hashes >> np.uint64(11)


def breathed(is_spherical):
    summary = WholePoints(WIDE, 1 + COUNTS[:300], is_spherical)
    first = seeds(summary, 20, RANDOM)
    return first, summary.restored(breathe(summary, first, RANDOM))


def encoded():
    rows = np.column_stack([np.floor(np.abs(VALUES) / 20), np.abs(VALUES)])
    rows[::7] = np.nan
    vocabulary = np.array([[0, 0], [0, 1], [0, BLANK], [0, OTHER]])
    return Encoding(2, ((1, "log"),), (0,), vocabulary, np.array([BLANK, 3.0])).apply(rows)


KERNELS |= {
    "transforms": lambda: [transformed(name) for name in (*TRANSFORMS, "asinh:5.0")],
    "unit rows": lambda: (unit_rows(ROWS), dense(unit_rows(sparse.csr_array(WIDE)))),
    "sums by cluster": lambda: [cluster_sums(rows) for rows in (WIDE, sparse.csr_array(WIDE))],
    "subsample": lambda: (subsampled(50, 10_000), subsampled(300, 400)),
    "breathing": lambda: (breathed(False), breathed(True)),
    "category codes": lambda: np.nan_to_num(codes_of([*TEXTS, *BLANK_SPELLINGS, "None"]), nan=-1),
    "category weights": lambda: weigh_categories(ArraySource(np.rint(WIDE), COUNTS[:300]), (0, 7)),
    "encoding": encoded,
}


def as_whole(rows):
    found = [WholeVectors.of(rows, np.zeros(40), is_fine) for is_fine in (False, True)]
    return [(dense(each.values), each.units) for each in found]


def shared(rows):
    data = Data(ArraySource(rows, COUNTS[:300]), WIDE.min(axis=0), WIDE.max(axis=0))
    vectors = WholeVectors.of(WIDE[:6], np.zeros(40), is_fine=False)
    planes = Planes(np.rint(9 * WIDE[6:12]).astype(np.int32), np.ones(6))
    scoring = Scoring(vectors, vectors.squares / 2, 1 + WIDE[:6, 0], 0.7)
    return share_rows(data, scoring, planes, WIDE[:6])


KERNELS |= {
    "bell": lambda: RANDOM.bell((50, 3)),
    "whole rows": lambda: [as_whole(rows) for rows in (WIDE, sparse.csr_array(WIDE))],
    "shared rows": lambda: [shared(rows) for rows in (WIDE, sparse.csr_array(WIDE))],
    "known distances": lambda: pairwise_known(np.where(WIDE > 1, np.nan, WIDE), WIDE[:6]),
}
PINS = pinned("kernels") | pinned("protocol-2-kernels") | pinned("protocol-3-kernels")


@pytest.mark.parametrize("name", PINS)
def test_a_kernel_keeps_its_bits(name):
    assert bits(KERNELS[name]()) == PINS[name]
