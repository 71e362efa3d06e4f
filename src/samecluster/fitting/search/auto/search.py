"""The search on points: set far groups aside, grow the other centres, try swaps, and order."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Mask
from samecluster.exact.elementary import log
from samecluster.exact.linalg import dot, matmul, mean, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.whole import row_dots
from samecluster.fitting.search.auto import constants
from samecluster.fitting.search.auto.far_groups import GroupBars, far_group
from samecluster.fitting.search.auto.placing import dominant_first, matched, without_noise
from samecluster.fitting.search.auto.points import Points
from samecluster.fitting.search.auto.swaps import long_axes, merge_costs, swapped
from samecluster.fitting.search.restarts.soft import CellCost
from samecluster.fitting.search.restarts.starts import CellSearch, Restart
from samecluster.fitting.search.steady.starting import interpolated, spread_out

_ELSEWHERE = 0.1  # of the cost: a mean squared move of the centres that is more than drift


@dataclass(frozen=True)
class Reached(Restart):
    """Where the search ended. Its `splits` are the swaps that it made."""

    n_steps: int
    excess: float  # the share of the cost that a declined trial would have saved
    groups: list[Floats]


@dataclass(frozen=True, eq=False)
class Grown:
    centers: Floats  # those of the groups come last
    ids: Ints  # of the direction that each centre grew from, or took the place of
    groups: list[Floats]  # each one's share of each point
    others: Points  # the points in no group
    n_steps: int


@dataclass(frozen=True)
class AutoSearch(CellSearch):
    """One seed's search, which can be run on any points. It never looks at the number of rows.

    Every move is a smooth function of the points, or has to clear a shared random bar. The `judge`
    that decides such moves is the points themselves, except in `other_ends`.
    """

    keeps_ids = True
    # Shared vectors are drawn for all columns, since which are constant depends on the sample.
    varies: Mask = field(kw_only=True)
    # Under the slight noise that `rho_` is estimated with, a search that made no swap would find
    # its groups again, and make none. So `starts` may be given them.
    known_groups: list[Floats] | None = None

    def starts(self, cell_cost: CellCost) -> list[Restart]:
        points = Points.of(cell_cost)
        if self.known_groups is None:
            return [self.run(points, points)]
        grown = self._grown(points, self.known_groups)
        return [self._ended(points, grown, grown.centers, [], 0.0)]

    def expected_excess(self, starts: list[Restart]) -> float:
        assert isinstance(starts[0], Reached)
        return starts[0].excess

    def nudges(self, random: SharedRandom, shape: tuple[int, ...]) -> Floats:
        return random.normal((shape[0], len(self.varies)))[:, self.varies]

    def other_ends(self, cell_cost: CellCost, rows: float, count: int) -> list[Floats]:
        """Where these points would lead under the decisions of `count` other samples of `rows`.

        A sample whose steps alone lead elsewhere, as they can beside a saddle, gives its own end.
        """
        points, rng = Points.of(cell_cost), np.random.default_rng(self._shared.at("others").key)
        counts, ends = points.masses * rows / 2, []
        for _ in range(count):
            other = points.weighted(rng.gamma(counts) / counts + 1e-12)
            ours, its = (self.run(each, other) for each in (points, other))
            move = np.square(ours.centers - its.centers).sum(axis=1).mean()
            ends.append((its if move > _ELSEWHERE * np.exp(ours.log_cost) else ours).centers)
        return ends

    def run(self, points: Points, judge: Points) -> Reached:
        grown = self.with_groups(points, judge)
        return self._ended(judge, grown, *self._improved(points, judge, grown))

    def _ended(
        self, judge: Points, grown: Grown, centers: Floats, swaps: list[int], excess: float
    ) -> Reached:
        """Clusters that many paths could have led to get their ids by place.

        Others keep the id of the direction that they grew from, which is steadier for them.
        """
        last = judge.step(centers, constants.APART_SOFTNESS)
        is_apart = last.shared < self._shared.at("apart").between(*constants.APART)
        places = without_noise(last.means, judge) if is_apart else last.means
        ids = matched(places, grown.others, self.directions) if is_apart or swaps else grown.ids
        order = np.argsort(ids)
        centers = centers[order[dominant_first(last.masses[order], self.settings.seed)]]
        return Reached(centers, float(log(last.cost)), swaps, grown.n_steps, excess, grown.groups)

    @cached_property
    def _shared(self) -> SharedRandom:
        """Unlike `random`, this is the same on a finer grid of cells, and so are the ids."""
        return SharedRandom(self.settings.seed).at("auto")

    @cached_property
    def _group_bars(self) -> GroupBars:
        return GroupBars.of(self.settings.n_clusters, self._shared.at("groups"))

    def _vectors(self, *name: str | int) -> Floats:
        return self._shared.at(*name).bell((self.settings.n_clusters, len(self.varies)))

    def _axes(self, turn: str | int) -> Floats:
        return np.ascontiguousarray(self._vectors("axes", turn)[:, self.varies])

    @cached_property
    def directions(self) -> Floats:
        return spread_out(self._vectors("directions"))[:, self.varies]

    @property
    def _softness(self) -> float:
        return constants.SOFTNESS * math.sqrt(self.epsilon_share)

    def _slack(self, cost: float, points: Points, others: Points) -> float:
        """The unit of every bar. It is small where clusters explain much, or gain little."""
        gain = constants.GAIN_SLACK * (points.variance - cost)
        least, most = (cost * share for share in constants.SLACK_LIMITS)
        least = min(least, constants.MOST_GAIN_SLACK * max(points.variance - cost, 0.0))
        return self.epsilon_share * min(cost * (cost / others.variance), max(gain, least), most)

    def _rays(self, others: Points, ids: Ints) -> Floats:
        """Shared directions, spread as these points are."""
        rays = matmul(self.directions[ids] - mean(self.directions[ids]), others.spread)
        rays /= max(math.sqrt(dot(rays, rays) / len(ids)), 1e-100)
        radius = interpolated(len(ids), constants.START_CLUSTERS, constants.START_RADII)
        return rays * (radius * math.sqrt(others.variance))

    def _grown(self, points: Points, groups: list[Floats]) -> Grown:
        """Lloyd steps with friction. Small savings are mostly noise, which would steer the ids."""
        most = self.settings.max_iter or round(constants.MOST_STEPS / math.sqrt(self.epsilon_share))
        others = points.without(groups)
        held = np.array([points.mean_of(shares) for shares in groups]).reshape(-1, len(points.mean))
        taken = matched(held, others, self.directions)
        free = np.delete(np.arange(self.settings.n_clusters), taken)
        centers, count = others.mean + self._rays(others, free), len(free)
        first = constants.FIRST_SOFTNESS[:most]
        for softness in first:
            centers = others.step(centers, softness).means
        centers = before = np.vstack([centers, held])
        n_steps = len(first)
        while n_steps < most:
            ahead = centers + constants.MOMENTUM * (centers - before)
            found = points.step(ahead, self._softness)
            savings = found.masses * row_dots(found.means - ahead, found.means - ahead)
            savings[:count] = total(savings[:count])
            savings[count:] /= constants.GROUP_FRICTION
            friction = constants.FRICTION * self._slack(found.cost, points, others) + 1e-280
            shares = np.minimum(np.maximum(savings - friction, 0.0), friction) / friction
            if not shares.any():
                break
            before, centers = centers, centers + shares[:, None] * (found.means - centers)
            n_steps += 1
        return Grown(centers, np.append(free, taken), groups, others, n_steps)

    def with_groups(self, points: Points, judge: Points) -> Grown:
        """Give each small far group a centre, if it saves about what one would save elsewhere."""
        k, bars = self.settings.n_clusters, self._group_bars
        groups = list[Floats]()
        while len(groups) < min(k // 2, constants.MOST_GROUPS):
            if (shares := far_group(judge.without(groups), len(groups), bars)) is None:
                break
            groups.append(shares)
        plain = self._grown(points, [])
        for count in range(k - len(groups), k):
            grown = self._grown(points, groups[: k - count])
            masses, _, variances = long_axes(judge, grown.centers, self._axes("groups"))
            costs = merge_costs(grown.centers, masses)
            merges = merge_costs(grown.centers[:count], masses[:count])
            elsewhere = min((masses * variances)[:count].max(), merges.min())
            cost, usual = (judge.cost(judge.step(each.centers).means) for each in (grown, plain))
            is_cheap = cost - usual < bars.loss * (judge.variance - usual)
            if is_cheap and ((masses < bars.mass) & (costs > bars.worth * elsewhere))[count:].all():
                return grown
        return plain

    def _settled(self, points: Points, centers: Floats) -> Floats:
        before, softness = centers, self._softness
        steps = round(constants.TRIAL_STEPS / math.sqrt(self.epsilon_share))
        for step in range(min(steps, self.settings.max_iter or steps)):
            ahead = centers + constants.MOMENTUM * (centers - before) if step > 1 else centers
            before, centers = centers, points.step(ahead, softness).means
        return centers

    def _improved(
        self, points: Points, judge: Points, grown: Grown
    ) -> tuple[Floats, list[int], float]:
        """Move on while a swap, or settling further, clearly pays. Trial 0 is the latter."""
        k, centers, swaps, excess = self.settings.n_clusters, grown.centers, list[int](), 0.0
        window = self._shared.at("bar").between(*constants.SWAP_WINDOW)
        window *= math.sqrt(min(constants.SWAP_CLUSTERS / k, 1.0))
        count = max(self.settings.n_init or 0, min(k, constants.TRIALS)) - 1
        for turn in range(2 * (k - 1)):
            now, random = judge.step(centers), self._shared.at("turn", turn)
            # An idle centre is always worth moving, however little that saves.
            is_idle = not merge_costs(centers, now.masses).all()
            trials = swapped(judge, centers, self._axes(turn), max(count, is_idle), random)
            trials = trials if is_idle else {0: centers} | trials
            ends = [self._settled(points, each) for each in trials.values()]
            costs = np.array([judge.cost(each) for each in ends])
            cost, best = judge.cost(now.means), max(float(costs.min()), 1e-280)
            bar = window * max(
                constants.SWAP_GAIN * self._slack(cost, points, grown.others),
                constants.LEAST_SWAP_GAIN * self.epsilon_share * cost,
            )
            if cost - best <= (0.0 if is_idle else bar):
                excess = max(cost / best - 1, 0.0)
                break
            # A choice that saved nothing could be undone by the next, over and over.
            behind = np.minimum(costs - best, best) / best / self.epsilon_share
            scores = random.at("choice").gumbel(k * k)[list(trials)]
            scores -= np.square(behind / constants.CHOICE_TOLERANCE)
            chosen = int(np.where(costs - best < (cost - best) / 2, scores, -np.inf).argmax())
            centers, swaps = ends[chosen], [*swaps, list(trials)[chosen]]
        return centers, swaps, excess
