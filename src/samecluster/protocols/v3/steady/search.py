"""The search: start, grow, settle and order. Each move is smooth, or has a shared random bar."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats
from samecluster.exact.linalg import dot, total
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.whole import Whole, row_dots
from samecluster.model.settings import Settings
from samecluster.passes.sharing import Clusters
from samecluster.protocols.v3.steady import constants
from samecluster.protocols.v3.steady.frame import Frame, Trials
from samecluster.protocols.v3.steady.repair import repaired, split_gains
from samecluster.protocols.v3.steady.starting import interpolated, soft_starts


@dataclass(frozen=True, eq=False)
class Progress:
    """Where a search stands after a step."""

    centers: Floats
    clusters: Clusters  # of that step
    before: Floats  # the centres that it began at
    trials: Trials
    n_steps: int
    n_moves: int = 0
    is_apart: bool = False


@dataclass(frozen=True, eq=False)
class Search:
    """One seed's search, which can be run on any rows of this width."""

    settings: Settings
    width: int
    given: Floats | None = None  # centres to start from

    def run(self, frame: Frame) -> Progress:
        starts = soft_starts(frame, self._directions) if self.given is None else self.given
        return self._ordered(self._settled(frame, self._grown(frame, starts)))

    @property
    def _random(self) -> SharedRandom:
        return SharedRandom(self.settings.seed).at("steady")

    @cached_property
    def _directions(self) -> Floats:
        return self._random.at("directions").bell((self.settings.n_clusters, self.width))

    def _normals(self, turn: int) -> Floats:
        """Fresh directions to split along, made of the first since many are slow to draw."""
        return np.asarray(self._directions * self._random.at("splits", turn).signs(self.width))

    def _threshold(self, name: str, window: tuple[float, float]) -> float:
        return self._random.at(name).between(*window)

    @property
    def _spending(self) -> float:
        """ε, in units of the one that the constants were tuned at."""
        return max(self.settings.epsilon / constants.BASE_EPSILON, constants.LEAST_FINENESS)

    @property
    def _smoothing(self) -> float:
        """The share of the usual softness and tether, which both cost some gain."""
        return min(self.settings.epsilon / constants.BASE_EPSILON, 1.0)

    def _grown(self, frame: Frame, starts: Floats) -> Progress:
        """Take a few soft Lloyd steps. Running to convergence would amplify the sample's noise."""
        usual = interpolated(len(starts), constants.STEP_CLUSTERS, constants.STEPS)
        usual *= interpolated(self.width, constants.STEP_COLUMNS, constants.STEP_FACTORS)
        most = min(constants.MOST_STEPS, self.settings.max_iter or math.inf)
        steps = min(max(usual / math.sqrt(self._spending), 1.0), most)
        count = math.ceil(steps)
        is_own = self.given is None
        tether = constants.TETHER * self._smoothing * is_own
        anchors = starts - frame.mean
        anchors /= np.sqrt(np.maximum(row_dots(anchors, anchors), 1e-280))[:, None]

        centers = ahead = starts
        normals = self._normals(0)
        for step in range(count):
            offsets = ahead - frame.mean
            pull = anchors * np.sqrt(row_dots(offsets, offsets))[:, None] - offsets
            before = ahead + tether / (1 + tether) * pull
            is_early = is_own and step < count - 2
            softness = constants.EARLY_SOFTNESS if is_early else constants.LATE_SOFTNESS
            trials = Trials(normals, ahead)
            found = frame.step(before, softness * math.sqrt(self._smoothing), trials)
            trials = trials.improved(found)
            normals = trials.normals
            move = found.means - centers
            centers = found.means if steps - step >= 1 else centers + (steps - step) * move
            ahead = centers + constants.MOMENTUM * move if step else centers
        return Progress(centers, found, before, trials, count)

    def _stepped(self, frame: Frame, state: Progress) -> Progress:
        softness = constants.LATE_SOFTNESS * math.sqrt(self._smoothing)
        found = frame.step(state.centers, softness, state.trials)
        return replace(
            state,
            centers=found.means,
            clusters=found,
            before=state.centers,
            trials=state.trials.improved(found),
            n_steps=state.n_steps + 1,
        )

    def _repair_bar(self, cost: float, gain: float, is_apart: bool) -> tuple[float, float]:
        """How many times a merge's cost a split must gain, and what it must save on top."""
        ratio = constants.APART_REPAIR_RATIO
        if not is_apart:
            ratio += self._smoothing * (self._threshold("ratio", constants.REPAIR_RATIO) - ratio)
        least = min(
            cost * self._threshold("cost", constants.REPAIR_COST),
            gain * self._threshold("gain", constants.REPAIR_GAIN),
        )
        fineness = max(self._fineness(is_apart), constants.APART_FINENESS)
        return ratio, min(fineness, 1.0) * least / self.settings.n_clusters

    def _fineness(self, is_apart: bool) -> float:
        return self._spending * (constants.APART_FINENESS if is_apart else 1.0)

    def _settled(self, frame: Frame, state: Progress) -> Progress:
        """Move centres that are plainly misplaced, and step on while that plainly pays."""
        most_steps = self.settings.max_iter or math.inf
        fine_repairs = 0
        for turn in range(1, constants.MOST_ROUNDS + 1):
            found = state.clusters
            state = replace(
                state, is_apart=found.overlap < self._threshold("apart", constants.APART)
            )
            gain = frame.gain(found)
            # Beside a far outlier the variance is too coarse, but the trial splits bound the cost.
            splits = float(total(split_gains(found)))
            cost = min(max(frame.variance - gain, splits), 2 * self.width * splits)
            ratio, least = self._repair_bar(cost, gain, state.is_apart)

            halved: list[int] = []
            steps = constants.STEPS_AFTER_REPAIR + state.is_apart
            is_free = self.given is None and fine_repairs < constants.MOST_FINE_REPAIRS
            if is_free and state.n_steps + steps <= most_steps:
                centers, halved = repaired(found, ratio, least)
            if halved:
                fine_repairs += ratio < constants.REPAIR_RATIO[0] and found.masses.all()
                normals, middles = state.trials.normals.copy(), state.trials.middles.copy()
                normals[halved], middles[halved] = self._normals(turn)[halved], centers[halved]
                moves = state.n_moves + len(halved) // 2
                state = replace(
                    state, centers=centers, trials=Trials(normals, middles), n_moves=moves
                )
            else:
                move = frame.labelling(found.means) - frame.labelling(state.before)
                bar = self._threshold("settled", constants.UNSETTLED) * self._fineness(
                    state.is_apart
                )
                if (
                    dot(found.masses, row_dots(move, move)) <= bar * cost
                    or state.n_steps >= most_steps
                ):
                    break
                steps = 1
            for _ in range(steps):
                state = self._stepped(frame, state)
        return state

    def _ordered(self, state: Progress) -> Progress:
        """Clusters that lie apart get ids from their centres alone, whatever path led to them.

        Others keep the id of the direction that they grew from, which is steadier for them.
        """
        centers = state.centers
        if not state.is_apart or self.given is not None or len(centers) > constants.MOST_ORDERED:
            return state
        directions = Whole.of(self._directions, np.zeros(self.width), is_fine=True)
        heaviest = centers[state.clusters.masses.argmax()]
        scores = directions.products(Whole.of(centers, heaviest, is_fine=True))
        return replace(state, centers=centers[linear_sum_assignment(-scores)[1]])
