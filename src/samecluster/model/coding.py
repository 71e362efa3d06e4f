"""How the cells of a categorical column get their codes, whatever holds them.

A typed cell, such as a decimal, a float32 or a timestamp, counts by its value. So does text, in a
column that holds nothing but such values, spells none in two ways and pads its numbers alike: a
CSV file has no other way to say what it holds. Any other text counts as it is written. A model
records which it was, so that the code of a new row never depends on the rows beside it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samecluster.arrays import Floats
from samecluster.limits import MAX_CATEGORIES
from samecluster.model.categories import (
    BLANK,
    LONG_NUMBER,
    OTHER,
    Category,
    are_versions,
    codes_of,
    distinct_texts,
    name_of,
    value_of,
)
from samecluster.model.sample import FittedModel


class Cell(NamedTuple):
    """One of the distinct things that a column stores."""

    code: float  # as it is stored, before any `Coding`
    text: str
    is_typed: bool


# The copies of each filled cell, which are 0 if all its rows have weight zero. Numbers that are
# their own codes in every container need no entry.
Tally = Counter[Cell]


def copies_of(weights: Floats) -> Floats:
    """How many rows each weight stands for. One that is not whole stands for its own row."""
    return np.where((weights == np.floor(weights)) & (weights >= 0), weights, 1.0)


def merged(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.update(tally)  # unlike +, this keeps a count of zero
    return total


@dataclass(frozen=True)
class StoredColumn:
    """Each row's code as it is stored, with the distinct cells and each row's place among them."""

    codes: Floats
    cells: Sequence[Cell] = ()
    places: NDArray[np.intp] | None = None

    @classmethod
    def of_texts(cls, texts: Sequence[str], places: NDArray[np.intp], is_typed: bool) -> Self:
        codes = codes_of(texts)
        cells = [Cell(*pair, is_typed) for pair in zip(codes.tolist(), texts, strict=True)]
        return cls(codes[places], cells, places)

    @classmethod
    def of_objects(cls, values: Sequence[object]) -> Self:
        """Python's values, with None for a blank. Any text among them makes all of them text."""
        is_text = any(issubclass(kind, str) for kind in set(map(type, values)))
        return cls.of_texts(*distinct_texts(values), not is_text)

    @classmethod
    def of_integers(cls, numbers: NDArray[Any], exact: Callable[[], Sequence[object]]) -> Self:
        """A float cannot tell long whole numbers apart, so those go by their `exact` digits."""
        codes = np.asarray(numbers, np.float64)
        return cls.of_objects(exact()) if (np.abs(codes) >= LONG_NUMBER).any() else cls(codes)

    @classmethod
    def of_floats(cls, numbers: NDArray[Any]) -> Self:
        """A narrow float is the shortest decimal that rounds to it: float32's 0.1 is 0.1."""
        codes = np.asarray(numbers, np.float64)
        if numbers.itemsize >= codes.itemsize:
            fractions = codes[codes != np.floor(codes)]
            if not (fractions == fractions.astype(np.float32)).any():  # nor were any widened
                return cls(codes)
        distinct, places = np.unique(numbers, return_inverse=True)
        if len(distinct) > MAX_CATEGORIES:  # these are no categories, as a fit will say
            return cls(codes)
        cells = [
            Cell(float(each), np.format_float_scientific(each, trim="-"), True) for each in distinct
        ]
        return cls(codes, cells, places)

    def tally(self, weights: Floats | None = None) -> Tally:
        if self.places is None:
            return Tally()
        copies = None if weights is None else copies_of(weights)
        counts = np.bincount(self.places, copies, len(self.cells)).tolist()
        pairs = zip(self.cells, counts, strict=True)
        return Tally({cell: count for cell, count in pairs if not math.isnan(cell.code)})


def recoded(codes: Floats, changes: Mapping[float, float]) -> Floats:
    if not changes:
        return codes
    before, after = np.array(sorted(changes.items())).T
    places = np.searchsorted(before, codes).clip(max=len(before) - 1)
    return np.where(before[places] == codes, after[places], codes)


@dataclass(frozen=True)
class Coding:
    """The rule of one column."""

    by_value: bool | None = None  # whether its text counts by value; None until rows settle it
    known: Mapping[float, str] = field(default_factory=dict)  # a model's categories, by code
    blanks: frozenset[float] = frozenset()  # the codes of texts that `missing_values` lists

    @classmethod
    def of_model(cls, fitted: FittedModel, column: int) -> Self:
        names = fitted.categories.get(column, {})
        codes = set(fitted.model.layout.levels(column).tolist()) - {BLANK, OTHER}
        return cls(
            column in fitted.by_value, {code: name_of(code, names) for code in sorted(codes)}
        )

    def settled(self, tally: Tally) -> Self:
        if self.by_value is not None:
            return self
        cells = [cell for cell in +tally if cell.code not in self.blanks]
        values = {cell: value for cell in cells if (value := value_of(cell.text))}
        written = [cell for cell in values if not cell.is_typed]
        has_rivals = len({c.code for c in written}) > len({values[c].code for c in written})
        is_text = len(values) < len(cells) or has_rivals or are_versions(c.text for c in written)
        return replace(self, by_value=not is_text)

    @cached_property
    def known_by_value(self) -> dict[float, Category]:
        """The model's categories, by the code of their value, however the model spells them."""
        own = [Category(*pair) for pair in self.known.items()]
        spelled = {value.code: each for each in own if (value := value_of(each.name))}
        return spelled | {each.code: each for each in own}

    def category_of(self, cell: Cell) -> Category:
        if cell.code in (self.known_by_value if cell.is_typed else self.known):
            return self.known_by_value[cell.code]
        if cell.is_typed and cell.text == "NaT":  # a blank moment, in an array of objects
            return Category(math.nan, "")
        value = value_of(cell.text) if cell.is_typed or self.by_value else None
        if value is None or cell.code in self.blanks:
            return Category(cell.code, cell.text)
        if cell.is_typed and value.code not in self.known_by_value:
            with suppress(ValueError):  # a model of release 1.1 holds a long decimal as a float
                return self.known_by_value.get(float(value.name), value)
        return self.known_by_value.get(value.code, value)

    def changes(self, tally: Tally) -> dict[float, float]:
        """Each stored code that is not its category's code, with that code."""
        coding = self.settled(tally)
        found = {code: each.code for code, each in self.known_by_value.items()}  # bare numbers
        found |= {cell.code: coding.category_of(cell).code for cell in tally}
        return {before: after for before, after in found.items() if before != after}

    def texts(self, tally: Tally) -> set[str]:
        """The names of the categories that are present."""
        coding = self.settled(tally)
        return {coding.category_of(cell).name for cell in +tally}
