"""Decide which columns of each file are clustered, and in what order."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa

from samecluster.errors import InputError, option
from samecluster.model.blank_codes import BlankCodes, indexed_missing_values
from samecluster.model.columns import Column, ColumnNames, name_key
from samecluster.numerals import counted, listing, quoted
from samecluster.tables.cells import is_string
from samecluster.tables.contents import Census, Contents, holds_numbers, kind_of
from samecluster.tables.context import Context
from samecluster.tables.reader import Batch, Reader, without_item
from samecluster.tables.spelling import advice_on_flags, without_flags
from samecluster.tables.suspects import ROWS_JUDGED, left_out_as_ids, plain_ids


def expanded(reader: Reader, names: Sequence[str]) -> list[str]:
    """The names, with each list column replaced by its items."""
    items: dict[str, list[str]] = {}
    for item in (reader.names[index] for index in reader.derived):
        if (whole := without_item(item)) != item:
            items.setdefault(name_key(whole), []).append(item)
    return [each for name in names for each in items.get(name_key(name), [name])]


def _find(reader: Reader, names: Sequence[str], wanted_by: str, advice: str = "") -> list[int]:
    found = [reader.matcher.candidates(name) for name in names]
    if absent := [name for name, indices in zip(names, found, strict=True) if not indices]:
        has = "Its columns are" if reader.named else "It has no header, so its columns are"
        raise InputError(
            f"{reader.name} has no column {listing(absent)}, which {wanted_by}. "
            f"{has} {listing(reader.names, 30)}.{advice}"
        )
    for name, indices in zip(names, found, strict=True):
        if len(indices) > 1:
            raise InputError(
                f"{reader.name}: {quoted(name)} could be any of {reader.listed(indices)}. "
                f"Give its exact spelling with {option('columns')}."
            )
    return [indices[0] for indices in found]


class Selection:
    """The first file with rows settles the columns, and later files are matched to it."""

    def __init__(
        self,
        census: Census,
        context: Context,
        model: tuple[str, ...] | int | None,
        categories: frozenset[Column],
    ) -> None:
        self._census = census
        self._options = context.options
        self._context = context
        self._model = model
        self._categories = categories  # by name, or by place among the chosen columns
        self._category_keys = {name_key(each) for each in categories if isinstance(each, str)}
        self._first: tuple[Reader, list[int]] | None = None
        self.names: tuple[str, ...] = ()
        self.named = False
        self.categorical: tuple[int, ...] = ()

    def choose(self, reader: Reader, sample: Batch) -> list[int]:
        """Return the indices of the chosen columns, followed by those of the groups and weights."""
        if self._first and not reader.named and len(reader.names) == len(self._first[0].names):
            if self.named:
                self._context.notice("no header, so columns are matched by position.", reader.name)
            chosen = self._first[1]
        else:
            chosen = self._match(reader, sample)
        if self._first is None or (reader.named and not self.named):
            self._first = reader, chosen
            values = chosen[: len(chosen) - self._options.n_extras]
            self.names = tuple(reader.names[index] for index in values)
            self.named = reader.named
            self.categorical = self._category_places()
        for place, index in enumerate(chosen):
            if place not in self.coded:
                _check_type(reader, index)
        return chosen

    def _category_places(self) -> tuple[int, ...]:
        matcher, n = ColumnNames(self.names), len(self.names)
        named = (matcher.candidates(each) for each in self._categories if isinstance(each, str))
        in_space = {
            each % n for each in self._categories if isinstance(each, int) and -n <= each < n
        }
        return tuple(sorted(in_space.union(*named)))

    @property
    def coded(self) -> tuple[int, ...]:
        """The places of the columns that are read as categories: these, and the groups."""
        return self.categorical + (() if self._options.groups is None else (len(self.names),))

    def blank_codes(self, reader: Reader, chosen: list[int]) -> BlankCodes | None:
        """The codes for a blank, with their labels in the columns that are now read by label."""
        given, model = self._context.missing_values, self._context.model
        blanks = BlankCodes(indexed_missing_values(given, len(self.names), self.names))
        for place in self.categorical:
            known = model.categories.get(place, {}).values() if model else ()
            if labels := reader.read_as_categories(chosen[place], blanks.of_column(place), known):
                blanks = BlankCodes((*blanks.codes, (place, tuple(labels))))
        return blanks if blanks.codes else None

    def _match(self, reader: Reader, sample: Batch) -> list[int]:
        options = self._options
        model = self._model
        roles = {option("groups"): options.groups, option("weights"): options.weights}
        extras = [_find(reader, [x], f"{by} names")[0] for by, x in roles.items() if x is not None]
        flag = option("columns")
        if options.columns is not None:
            chosen = _find(reader, expanded(reader, options.columns), f"{flag} names")
        elif isinstance(model, tuple) and reader.named:
            advice = f" If they go by other names, list those in the model's order with {flag}."
            chosen = _find(reader, model, "the model needs", advice)
        elif self._first and self.named and reader.named:
            advice = f" Choose the columns that the files share with {flag}."
            chosen = _find(reader, self.names, f"{self._first[0].name} has", advice)
            self._warn_of_extras(reader, sample, self._first[0], {*chosen, *extras})
        elif reader.is_matrix:
            chosen = [index for index in reader.derived if index not in extras]
        elif model is not None and self._categories:  # being numbers would not tell its columns
            others = (index for index in range(len(reader.names)) if index not in extras)
            chosen = [index for index in others if not reader.is_saved_index(index)]
        else:
            chosen = self._numeric_columns(reader, sample, extras)
        self._check_count(reader, chosen)
        self._check_repeats(reader, chosen, extras)
        return chosen + extras

    def _numeric_columns(self, reader: Reader, sample: Batch, extras: list[int]) -> list[int]:
        columns = sample.columns
        if self._options.strip_flags and not reader.typed:
            columns = [without_flags(cells) for cells in columns]
        first = {i: Contents.of(cells) for i, cells in enumerate(columns) if i not in extras}
        for index in [index for index in first if reader.is_saved_index(index)]:
            if reader.keys[index] not in self._category_keys and (
                first.pop(index).filled or reader.typed
            ):
                name = reader.listed([index])
                self._context.notice(f"Left out column {name}: a saved row index or label.")
        # Text that starts as numbers is taken at once. Any other may turn out to be numbers.
        doubtful = [i for i in first if not (reader.typed or first[i].numeric)]
        doubtful = [i for i in doubtful if name_key(reader.names[i]) not in self._category_keys]
        whole = self._census.of([reader.keys[index] for index in doubtful])
        chosen = []
        left_out = []
        for index, start in first.items():
            column = reader.schema[index]
            name = reader.listed([index])
            key = name_key(column.name)
            contents = whole.get(reader.keys[index], start)
            is_empty = column.type == pa.null() or not (reader.typed or start.filled)
            is_typed = holds_numbers(column) or (is_empty and key in self._census.typed_numbers)
            is_typed &= index not in reader.dates
            is_written = contents.numeric and not reader.typed
            if is_typed or is_written or key in self._category_keys:
                chosen.append(index)
            elif contents.numeric:
                advice = f"Name it in {option('columns')} to read it as numbers."
                self._context.warn(f"Column {name} is stored as text, and was left out. {advice}")
            elif contents.filled or (reader.named and reader.header[index].strip()):
                left_out.append(index)
                if 10 * contents.numbers >= contents.filled > 0 and not reader.typed:
                    text = f"numbers with text such as {quoted(contents.example)}"
                    advice = advice_on_flags(contents.example)
                    self._context.warn(f"Column {name} mixes {text}, and was left out.{advice}")
                elif advice := advice_on_flags(contents.example):
                    self._context.notice(f"Column {name} holds numbers with letters.{advice}")
        if left_out:
            count = counted(len(left_out), "non-numeric column")
            self._context.notice(f"Left out {count}: {reader.listed(left_out)}.")
        if not chosen:
            advice = f" Check {option('delimiter')} and {option('skip_rows')}."
            raise InputError(
                f"{reader.name} has no numeric column to cluster among {listing(reader.names)}."
                f"{advice if reader.delimiter else ''} Or name the {option('columns')}."
            )
        return chosen if self._model is not None else self._without_ids(reader, sample, chosen)

    def _without_ids(self, reader: Reader, sample: Batch, chosen: list[int]) -> list[int]:
        cells = {reader.names[index]: sample.columns[index][:ROWS_JUDGED] for index in chosen}
        mentioned = [*self._categories, *self._context.mentioned]
        if ids := plain_ids(list(cells), lambda name: cells[name].to_pylist(), mentioned):
            self._context.notice(left_out_as_ids(ids))
        return [index for index in chosen if reader.names[index] not in ids]

    def _warn_of_extras(self, reader: Reader, sample: Batch, first: Reader, used: set[int]) -> None:
        known = set(first.keys)
        for index, name in enumerate(reader.names):
            if reader.is_matrix and index not in reader.derived:
                continue
            if index in used or name_key(name) in known or reader.is_saved_index(index):
                continue
            if holds_numbers(reader.schema[index]) or Contents.of(sample.columns[index]).numeric:
                self._context.warn(
                    f"Column {quoted(name)} is not in {first.name}, and was left out."
                )

    def _check_count(self, reader: Reader, chosen: list[int]) -> None:
        owner = self._first[0].name if self._model is None and self._first else "the model"
        columns = self.names if self._model is None else self._model
        expected = columns if isinstance(columns, int) else len(columns)
        if expected and len(chosen) != expected:
            raise InputError(
                f"{reader.name} gives {counted(len(chosen), 'column')} "
                f"({reader.listed(chosen)}), but {owner} has {expected:,}. "
                f"List the right ones in order with {option('columns')}."
            )

    def _check_repeats(self, reader: Reader, chosen: list[int], extras: list[int]) -> None:
        if len(set(chosen)) < len(chosen):
            raise InputError(f"{reader.name}: one column is chosen twice.")
        if both := reader.listed(set(extras) & set(chosen)):
            raise InputError(f"{both} cannot be both clustered and the weights or groups.")
        written = [cell.strip() for cell in reader.header]
        used = {written[index] for index in chosen + extras}
        for cell, name in zip(written, reader.names, strict=True):
            if cell and cell != name and cell in used:
                self._context.warn(
                    f"column name {quoted(cell)} is repeated; the repeat is called {quoted(name)}.",
                    reader.name,
                )


def _check_type(reader: Reader, index: int) -> None:
    kind = kind_of(column := reader.schema[index])
    if not (holds_numbers(column) or is_string(column.type) or kind in ("bool", "null")):
        raise InputError(
            f"{reader.name}, column {reader.listed([index])} holds {kind}, not numbers. "
            f"Choose others with {option('columns')}."
        )


def describable(readers: Sequence[Reader], few_valued: frozenset[str]) -> Iterator[str]:
    """The columns of every file that hold numbers and nothing else, or few values."""
    shared = [set(reader.keys) if reader.named else set() for reader in readers]
    for reader, sample in islice(((r, batch) for r in readers for batch in r.batches()), 1):
        for index, key in enumerate(reader.keys):
            if reader.is_matrix and index in reader.derived:
                continue
            start = Contents.of(sample.columns[index])
            is_numbers = holds_numbers(reader.schema[index]) or (
                not reader.typed and start.numbers >= start.filled > 0
            )
            is_telling = reader.names[index] in few_valued or (
                is_numbers and not (reader.is_saved_index(index) or index in reader.dates)
            )
            if is_telling and all(key in keys for keys in shared):
                yield reader.names[index]
