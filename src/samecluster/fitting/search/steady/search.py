"""The search: start, grow, settle, look ahead and order. A move is smooth, or has a shared bar."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from samecluster.arrays import Floats
from samecluster.exact.elementary import log2
from samecluster.exact.linalg import dot, mean
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.whole import WholeVectors, row_dots
from samecluster.fitting.search.steady import constants
from samecluster.fitting.search.steady.frame import Frame, Trials
from samecluster.fitting.search.steady.repair import repaired
from samecluster.fitting.search.steady.starting import interpolated, soft_starts
from samecluster.model.settings import Settings
from samecluster.passes.sharing import Clusters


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
class SteadyEnd:
    centers: Floats
    masses: Floats
    n_steps: int
    n_moves: int
    is_apart: bool


@dataclass(frozen=True, eq=False)
class SteadySearch:
    """One seed's search, which can be run on any rows of this width."""

    settings: Settings
    width: int
    given: Floats | None = None  # centres to start from

    def run(self, frame: Frame) -> SteadyEnd:
        starts = soft_starts(frame, self.directions) if self.given is None else self.given
        state = self._settled(frame, self._grown(frame, starts))
        if (better := self._looked_ahead(frame, state)) is not None:
            state = self._settled(frame, better)
        return self._ordered(state)

    @property
    def _random(self) -> SharedRandom:
        return SharedRandom(self.settings.seed).at("steady")

    @cached_property
    def directions(self) -> Floats:
        return self._random.at("directions").bell((self.settings.n_clusters, self.width))

    def _normals(self, turn: int) -> Floats:
        """Fresh directions to split along, made of the first since many are slow to draw."""
        return np.asarray(self.directions * self._random.at("splits", turn).signs(self.width))

    def _threshold(self, name: str, window: tuple[float, float]) -> float:
        return self._random.at(name).between(*window)

    @property
    def _spending(self) -> float:
        """ε, in units of the one that the constants were tuned at."""
        return max(self.settings.epsilon / constants.BASE_EPSILON, constants.LEAST_FINENESS)

    @property
    def _smoothing(self) -> float:
        """The share of the usual softness, which costs some gain."""
        return min(self.settings.epsilon / constants.BASE_EPSILON, 1.0)

    @property
    def _most_steps(self) -> int:
        return self.settings.max_iter or constants.MOST_STEPS

    def _grown(self, frame: Frame, starts: Floats) -> Progress:
        """Take a few soft Lloyd steps. Running to convergence would amplify the sample's noise."""
        usual = interpolated(len(starts), constants.STEP_CLUSTERS, constants.STEPS)
        usual *= interpolated(self.width, constants.STEP_COLUMNS, constants.STEP_FACTORS)
        steps = min(
            max(usual / math.sqrt(self._spending), 1.0),
            constants.MOST_GROWING_STEPS,
            self._most_steps,
        )
        count = math.ceil(steps)

        centers = ahead = starts
        trials = Trials(self._normals(0), starts)
        for step in range(count):
            before, softness = ahead, constants.LATE_SOFTNESS
            if self.given is None and step < count - 2:
                softness = constants.EARLY_SOFTNESS if step else constants.FIRST_SOFTNESS
            found = frame.step(before, softness * math.sqrt(self._smoothing), trials)
            trials = trials.improved(found)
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

    def _lie_apart(self, clusters: Clusters) -> bool:
        return clusters.overlap < self._threshold("apart", constants.APART)

    def _fineness(self, state: Progress) -> float:
        """The factor on every bar. Clusters that lie apart lose nothing by a longer search."""
        return self._spending * (constants.APART_FINENESS if state.is_apart else 1.0)

    def _repair_ratio(self, state: Progress) -> float:
        """How many times a merge's cost a split must gain."""
        least = constants.APART_REPAIR_RATIO
        usual = self._threshold("ratio", constants.REPAIR_RATIO)
        return least if state.is_apart else least + self._smoothing * (usual - least)

    def _repaired(self, frame: Frame, state: Progress, turn: int) -> Progress | None:
        """None if no centre is plainly misplaced."""
        found = state.clusters
        n_steps = constants.STEPS_AFTER_REPAIR + state.is_apart
        if self.given is not None or state.n_steps + n_steps > self._most_steps:
            return None
        k = len(found.means)
        saving = min(
            frame.cost(found) / k * self._threshold("cost", constants.REPAIR_COST),
            np.sort(found.split_gains)[(k - 1) // 2]
            * self._threshold("splits", constants.REPAIR_SPLITS),
        )
        saving *= min(max(self._fineness(state), constants.APART_FINENESS), 1.0)
        # At a low bar two moves could undo each other forever, so it rises in the later turns.
        ratio = self._repair_ratio(state) * max(1.0, turn / constants.PATIENT_TURNS)
        centers, halved = repaired(found, ratio, saving)
        if not halved:
            return None
        normals, middles = state.trials.normals.copy(), state.trials.middles.copy()
        normals[halved] = self._normals(turn)[halved]
        middles[halved] = centers[halved]
        n_moves = state.n_moves + len(halved) // 2
        state = replace(state, centers=centers, trials=Trials(normals, middles), n_moves=n_moves)
        for _ in range(n_steps):
            state = self._stepped(frame, state)
        return state

    def _bars(self, frame: Frame, state: Progress) -> list[tuple[float, float]]:
        """What a step must save for more to follow, and how many follow for each doubling of it."""
        bar = constants.UNSETTLED * self._fineness(state) * frame.cost(state.clusters)
        return [(bar, constants.STEPS_PER_DOUBLING)]

    def _steps_worth_taking(self, frame: Frame, state: Progress) -> float:
        """A smooth function of what the last step saved: stop or go would part two samples."""
        found = state.clusters
        move = frame.labelling(found.means) - frame.labelling(state.before)
        saved = dot(found.masses, row_dots(move, move))
        # One logarithm of each ratio, whose bits do not depend on the rows' unit.
        bars = self._bars(frame, state)
        worth = [-steps * float(log2(bar / saved)) for bar, steps in bars if saved > bar]
        return min(max(worth), self._most_steps - state.n_steps) if worth else 0.0

    def _settled(self, frame: Frame, state: Progress) -> Progress:
        """Move centres that are plainly misplaced, and step on while that plainly pays."""
        turn, steps_left = 1, math.inf
        while True:
            state = replace(state, is_apart=self._lie_apart(state.clusters))
            if turn <= constants.MOST_TURNS and (moved := self._repaired(frame, state, turn)):
                state, turn, steps_left = moved, turn + 1, math.inf
                continue
            steps_left = min(steps_left - 1, self._steps_worth_taking(frame, state))
            if steps_left <= 0:
                return state
            centers, state = state.centers, self._stepped(frame, state)
            if steps_left < 1:
                return replace(state, centers=centers + steps_left * (state.centers - centers))

    def _looked_ahead(self, frame: Frame, state: Progress) -> Progress | None:
        """Clusters that lie apart, if many more steps on a few of the rows lead to such.

        Where columns of noise spread as far as those that hold the clusters, as after scaling, a
        search crosses a plateau. It may go on only to an optimum that any sample would find.
        """
        is_large = max(len(state.centers), self.width) > constants.MOST_LOOKING
        if state.is_apart or is_large or self.given is not None:
            return None
        few = frame.thinned(constants.LOOKING_ROWS, self._random.at("looking").key)
        centers = ahead = state.centers
        for step in range(min(constants.LOOKING_STEPS, self._most_steps - state.n_steps - 1)):
            found = few.step(ahead, constants.LOOKING_SOFTNESS, state.trials)
            if self._lie_apart(found):
                better = replace(state, centers=found.means, n_steps=state.n_steps + step + 1)
                better = self._stepped(frame, better)
                is_cheaper = frame.cost(better.clusters) < frame.cost(state.clusters)
                return better if is_cheaper and self._lie_apart(better.clusters) else None
            ahead = found.means + constants.LOOKING_MOMENTUM * (found.means - centers)
            centers = found.means
        return None

    def _ordered(self, state: Progress) -> SteadyEnd:
        """Clusters that lie apart get ids from their centres alone, whatever path led to them.

        Others keep the id of the direction that they grew from, which is steadier for them.
        """
        centers, masses = state.centers, state.clusters.masses
        found = SteadyEnd(centers, masses, state.n_steps, state.n_moves, state.is_apart)
        if not state.is_apart or self.given is not None or len(centers) > constants.MOST_ORDERED:
            return found
        # An outlier's own cluster would score highest, and displace the others in a chain.
        has_say = masses * len(centers) > self._threshold("tiny", constants.TINY)
        directions = WholeVectors.of(self.directions, np.zeros(self.width), is_fine=True)
        scores = directions.products(WholeVectors.of(centers, mean(centers[has_say]), is_fine=True))
        order = linear_sum_assignment(-scores * has_say)[1]
        return replace(found, centers=centers[order], masses=masses[order])
