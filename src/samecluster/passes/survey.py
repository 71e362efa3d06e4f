"""The first pass: check the values and learn what later passes need to be exact."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.compiled import compiled, frozen
from samecluster.exact.sparse import dense
from samecluster.exact.sums import MAX_TOTAL_WEIGHT
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_finite, require_usable_weights
from samecluster.sources.views import MappedSource

# Within these, squared distances and their sums neither overflow nor underflow.
MAX_MAGNITUDE = 1e100
MIN_SPAN = 1e-100
_RUN_VALUES = 1024


def _extreme(pick: np.ufunc, rows: Floats) -> Floats:
    """Of each column. NumPy is quick only along long rows, so short ones are laid end to end."""
    count = min(len(rows), 1 + _RUN_VALUES // rows.shape[1])
    runs, rest = np.split(rows, [len(rows) - len(rows) % count])
    lanes = pick.reduce(runs.reshape(-1, count * rows.shape[1])).reshape(count, -1)
    return np.asarray(pick.reduce(np.vstack([lanes, rest])))


@compiled
def _collect_distinct(rows: Floats, known: Floats, count: int) -> int:
    for i in range(len(rows)):
        if count == len(known):
            break
        seen = False
        for j in range(count):
            c = 0
            while c < rows.shape[1] and rows[i, c] == known[j, c]:
                c += 1
            if c == rows.shape[1]:
                seen = True
                break
        if not seen:
            for c in range(rows.shape[1]):
                known[count, c] = rows[i, c] + 0.0  # turns −0 into 0
            count += 1
    return count


def _exact_total(values: Floats) -> Fraction:
    """The sum with no rounding: halves of mantissas that share an exponent add exactly."""
    mantissas, exponents = np.frexp(values)
    lowest = int(exponents.min())
    high = np.floor(mantissas * (1 << 26))
    parts = [np.bincount(exponents - lowest, part) for part in (high, mantissas * (1 << 26) - high)]
    return sum(
        (
            Fraction(float(part[i])) * Fraction(2) ** (int(i) + lowest - 26)
            for part in parts
            for i in np.flatnonzero(part)
        ),
        Fraction(0),
    )


@dataclass
class Survey:
    """Facts about the rows of positive weight, after clipping to any bounds."""

    low: Floats
    high: Floats
    distinct: Floats  # some distinct rows, up to the limit asked for
    n_rows: int = 0  # rows of any weight
    copies: float = 0.0  # the row count when a weight stands for that many copies, rounded up
    weight: Fraction = field(default_factory=Fraction)
    squared_weight: Fraction = field(default_factory=Fraction)
    fractional: bool = False

    @property
    def weight_exponent(self) -> int:
        """Weights times 2 to this power round to whole numbers that sum without overflow."""
        if not self.fractional and self.weight <= MAX_TOTAL_WEIGHT:
            return 0
        return 52 - math.frexp(self.weight)[1]

    def are_counts(self, weight_kind: str) -> bool:
        return weight_kind == "counts" or (weight_kind == "auto" and not self.fractional)

    def effective_rows(self, weight_kind: str) -> float:
        """The sample size: the sum of counts, or Kish's effective size for importance weights."""
        if self.are_counts(weight_kind):
            return float(self.weight)
        return float(self.weight**2 / self.squared_weight)


@dataclass(frozen=True)
class SurveyKernel:
    n_columns: int
    distinct_limit: int
    bounds: tuple[Floats, Floats] | None
    takes_single = True

    def start(self) -> Survey:
        infinite = np.full(self.n_columns, np.inf)
        return Survey(infinite, -infinite, np.empty((0, self.n_columns)))

    def add(self, state: Survey, chunk: Chunk) -> Survey:
        rows, weights = chunk.rows, chunk.weights
        state.n_rows += len(rows)
        if weights is None:
            state.copies += len(rows)
            state.weight += len(rows)
            state.squared_weight += len(rows)
        else:
            require_usable_weights(weights)
            if not weights.all():
                require_finite(rows)
                rows, weights = rows.compress(weights > 0, axis=0), weights[weights > 0]
            if not len(rows):
                return state
            self._add_weights(state, weights)
        state.low = np.minimum(state.low, _extreme(np.minimum, rows))
        state.high = np.maximum(state.high, _extreme(np.maximum, rows))
        if not np.isfinite([state.low, state.high]).all():
            require_finite(rows)
        self._add_distinct(state, rows)
        return state

    @staticmethod
    def _add_weights(state: Survey, weights: Floats) -> None:
        largest = float(weights.max())
        if largest > 1e250:
            raise InputError(f"sample_weight contains {largest:g}, which is too large to add up.")
        whole = np.ceil(weights)
        copies = float(whole.sum())
        fractional = bool((whole != weights).any())
        state.copies += copies
        state.fractional |= fractional
        exact_already = not fractional and copies < MAX_TOTAL_WEIGHT
        state.weight += Fraction(copies) if exact_already else _exact_total(weights)
        relative = float(np.square(weights / largest).sum())
        state.squared_weight += Fraction(relative) * Fraction(largest) ** 2

    def _add_distinct(self, state: Survey, rows: Floats) -> None:
        count = len(state.distinct)
        if count < self.distinct_limit:
            known = np.empty((self.distinct_limit, self.n_columns))
            known[:count] = state.distinct
            clipped = rows if self.bounds is None else np.clip(rows, *self.bounds)
            state.distinct = known[: _collect_distinct(frozen(dense(clipped)), known, count)]

    def merge(self, left: Survey, right: Survey) -> Survey:
        left.low, left.high = np.minimum(left.low, right.low), np.maximum(left.high, right.high)
        left.n_rows += right.n_rows
        left.copies += right.copies
        left.weight += right.weight
        left.squared_weight += right.squared_weight
        left.fractional |= right.fractional
        self._add_distinct(left, right.distinct)
        return left


def survey(
    source: Source,
    distinct_limit: int = 0,
    bounds: tuple[Floats, Floats] | None = None,
    kernel: type[SurveyKernel] | None = None,
) -> Survey:
    """Pass over `source` once, and refuse data that nothing can be computed from."""
    facts = source.reduce((kernel or SurveyKernel)(source.n_columns, distinct_limit, bounds))
    if facts.n_rows == 0:
        raise InputError("The data has no rows.")
    if facts.weight == 0:
        raise InputError("Every sample_weight is zero, which leaves no rows.")
    if bounds is not None:
        facts.low, facts.high = np.clip(facts.low, *bounds), np.clip(facts.high, *bounds)
    facts.low, facts.high = facts.low + 0.0, facts.high + 0.0
    require_squarable(facts.low, facts.high)
    return facts


def require_squarable(low: Floats, high: Floats) -> None:
    magnitudes = np.maximum(-low, high)
    if magnitudes.max() > MAX_MAGNITUDE:
        raise InputError(
            f"The column at index {magnitudes.argmax()} holds a value of size "
            f"{magnitudes.max():.3g}, too large to square. The limit is {MAX_MAGNITUDE:g}."
        )
    for column in np.flatnonzero((high > low) & (high - low < MIN_SPAN)):
        raise InputError(
            f"The column at index {column} spans only {high[column] - low[column]:.3g}, too "
            f"little to square. The limit is {MIN_SPAN:g}: multiply the column by a constant."
        )


def _round_weights(exponent: int, chunk: Chunk) -> Chunk:
    weights = chunk.weights_or_ones
    return chunk._replace(weights=np.rint(np.ldexp(weights, exponent)))


def with_whole_weights(source: Source, facts: Survey) -> Source:
    """`source` with weights that are whole numbers and sum to at most 2⁵³, as exact sums need."""
    if facts.weight_exponent == 0 and not facts.fractional:
        return source
    return MappedSource(
        source, partial(_round_weights, facts.weight_exponent), source.n_columns, takes_sparse=True
    )
