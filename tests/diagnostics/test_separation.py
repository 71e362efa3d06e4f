"""Each threshold of the test for separation, from both sides, on rows laid out by hand."""

import numpy as np
import pytest
from scipy import sparse

from samecluster import ReplicableKMeans
from samecluster.diagnostics.measures.separation import separation
from samecluster.diagnostics.resampling.gathering import gather_pool
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.sources.arrays import ArraySource

ON_A_LINE = [[0.0], [8.0]]  # so windows are 2 wide: at 0 and 8, and at 2 to 6 between
IN_A_PLANE = [[0.0, 0.0], [8.0, 0.0]]


def answers(rows, means=ON_A_LINE, groups=None, model=None, weights=None):
    model = model or Model(Settings(len(means)), np.array(means))
    source = ArraySource(rows, weights, 1, groups)
    pool = gather_pool(source, Options(grouped=groups is not None), model.settings.allows_blanks)
    return separation(model, np.array(means), pool)


def even(*stretches):
    """Rows on a line, from (start, stop, rows in a window)."""
    parts = [
        start + (np.arange(count) + 0.5) * (stop - start) / count
        for start, stop, rows in stretches
        if (count := round(rows * (stop - start) / 2))
    ]
    return np.concatenate(parts)[:, None]


def valley(end_rows, depth, start=1, stop=7):
    return even((-2, start, end_rows), (start, stop, depth * end_rows), (stop, 10, end_rows))


def clumps(*places):
    """Rows in a plane, from (x, y, rows there)."""
    return np.concatenate([np.tile([x + 0.01, y], (rows, 1)) for x, y, rows in places])


def fitted_answers(first, second, k, **parameters):
    fitted = ReplicableKMeans(k, n_jobs=1, **parameters).fit(first).fitted_model_
    means = fitted.model.space.place(fitted.sample.cluster_means)
    return answers(second, means, model=fitted.model)


@pytest.mark.parametrize(("depth", "expected"), [(0.68, True), (0.8, False)])
def test_a_slight_dip_is_no_valley(depth, expected):
    assert answers(valley(6000, depth)) == [expected] * 2


@pytest.mark.parametrize(("end_rows", "expected"), [(120, True), (70, False)])
def test_a_valley_must_be_beyond_noise(end_rows, expected):
    assert answers(valley(end_rows, 0.5)) == [expected] * 2


@pytest.mark.parametrize(("end_rows", "expected"), [(22, False), (18, None)])
def test_no_valley_among_few_rows_says_nothing(end_rows, expected):
    assert answers(valley(end_rows, 1.0)) == [expected] * 2


@pytest.mark.parametrize(("start", "stop"), [(1, 3), (5, 7)])
def test_a_valley_may_lie_off_the_middle(start, stop):
    assert answers(valley(500, 0.2, start, stop)) == [True] * 2


@pytest.mark.parametrize(("width", "expected"), [(1.0, True), (0.4, False)])
def test_a_crack_is_no_valley(width, expected):
    assert answers(valley(2000, 0.0, 4 - width / 2, 4 + width / 2)) == [expected] * 2


def test_the_tube_leaves_out_a_third_cluster():
    third = [(x, 9, 300) for x in (2.5, 4, 5.5)]
    rows = clumps((0, 0, 100), (8, 0, 100), (0, -12, 30), *third)
    assert answers(rows, [*IN_A_PLANE, [4.0, 9.0]])[:2] == [True] * 2


@pytest.mark.parametrize(("core_rows", "expected"), [(2000, False), (8000, True)])
def test_a_neighbour_is_second_nearest_for_a_twentieth_of_the_rows(core_rows, expected):
    """No valley lies towards the left, where about 9% or 2% of the middle cluster's rows are."""
    rows = even((-10, 0, 50), (0, 1, core_rows), (7, 9, 1000))
    assert answers(rows, [[-8.0], *ON_A_LINE])[1] is expected


@pytest.mark.parametrize(("n_groups", "expected"), [(4, True), (3, None)])
def test_it_takes_four_groups(n_groups, expected):
    rows = valley(400, 0.0)
    assert answers(rows, groups=np.arange(len(rows)) % n_groups * 1.0) == [expected] * 2


@pytest.mark.parametrize(
    ("between", "at_ends", "expected"),
    [
        (4, (2,) * 20, True),  # too few to join the clusters, however crowded
        (5, (2,) * 20, False),
        (5, (9, 10, 9, 10), True),  # under half as crowded, though within the noise
        (5, (8, 8, 8, 8, 8, 8), False),
        (40, (62,) * 6, True),  # 0.64 times as crowded, and beyond the noise
        (40, (50,) * 6, False),
        (12, (18,) * 4, False),  # 0.65 times, and within it
    ],
)
def test_the_rows_in_a_valley_must_be_less_crowded(between, at_ends, expected):
    heights = 2 * np.arange(len(at_ends)) - len(at_ends) + 1
    ends = [(x, y, rows) for x in (0, 8) for y, rows in zip(heights, at_ends, strict=True)]
    rows = clumps(*ends, *((x, 0, between) for x in (2.5, 3.99, 5.5)))
    assert answers(rows, IN_A_PLANE) == [expected] * 2


def test_crowding_is_measured_in_two_directions_across_the_tube():
    ends = [[x, y, 0] for x in (0, 8) for y in range(-5, 6, 2)] * 8
    between = [[x, 0, z] for x in (2.5, 4, 5.5) for z in range(-4, 5, 2)]
    assert answers(np.array(ends + between) + 0.01, [[0.0, 0, 0], [8.0, 0, 0]]) == [True] * 2


def test_the_gaps_between_whole_numbers_are_no_valleys():
    rows = np.repeat(np.arange(4.0), 500)[:, None]
    assert answers(rows, [[1.0], [2.0]]) == [False] * 2
    assert answers(rows + 0.5, [[1.5], [2.5]]) == [True] * 2


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("shape", ["ring", "half arc", "sphere", "ring among noise"])
def test_rows_that_bend_are_not_separated(shape, k):
    rng = np.random.default_rng(k)
    if shape == "sphere":
        found = fitted_answers(*rng.normal(size=(2, 3000, 3)), k, metric="cosine")
    else:
        angles = rng.uniform(0, np.pi if shape == "half arc" else 2 * np.pi, (2, 3000, 1))
        noise = np.zeros((2, 3000, 8 if "noise" in shape else 0))
        rows = np.concatenate([np.cos(angles), np.sin(angles), noise], axis=2)
        found = fitted_answers(*rows + 0.05 * rng.normal(size=rows.shape), k)
    assert found == [False] * k


@pytest.mark.parametrize("n_columns", [2, 30])
def test_a_tenth_of_the_rows_five_deviations_away_is_separated(n_columns):
    rows = np.random.default_rng(0).normal(size=(3000, n_columns))
    rows[:300, 0] += 5
    means = 5 * np.eye(2, n_columns, -1)
    counts = np.random.default_rng(1).integers(1, 4, 3000) * 1.0
    assert answers(rows, means) == answers(sparse.csr_array(rows), means) == [True] * 2
    assert answers(rows, means, weights=counts) == [True] * 2


@pytest.mark.parametrize(("gap", "expected"), [(0, False), (6, True)])
def test_skipped_blanks_make_no_valley_and_hide_none(gap, expected):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2, 3000, 3)) + gap * (rng.random((2, 3000, 1)) < 0.5)
    rows[:, :, 1:][rng.random((2, 3000, 2)) < 0.4] = -99
    assert fitted_answers(*rows, 2, missing="skip", missing_values=[-99]) == [expected] * 2
