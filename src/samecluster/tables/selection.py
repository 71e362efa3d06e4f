"""Decide which columns of each file are clustered, and in what order."""

import re
from collections.abc import Sequence

import pyarrow as pa

from samecluster.errors import InputError
from samecluster.model.columns import Column, ColumnNames, name_key
from samecluster.tables.messages import counted, listing, quoted
from samecluster.tables.parsing import is_numeric, is_string, value_type
from samecluster.tables.profile import CellCounts
from samecluster.tables.reader import Batch, Context, Reader

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.[0-9]+)?|__index_level_[0-9]+__|__null_dask_index__")
# Scaling keeps these from deciding the clusters alone, so no other warning would name them.
_LABELS = re.compile(r"(?i:cluster(_[0-9]+)?|(.*[ _.-])?(id|date)\W*)|.*[a-z](Id|ID|Date)")


class NameIndex:
    """Finds a file's columns by name."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._names = ColumnNames(reader.names)

    def candidates(self, name: str) -> list[int]:
        return self._names.candidates(name if self._reader.named else _by_number(name))

    def expanded(self, names: Sequence[str]) -> list[str]:
        """The names, with each list column replaced by its items."""
        items: dict[str, list[str]] = {}
        for item in (self._reader.names[index] for index in self._reader.derived):
            items.setdefault(name_key(item.rpartition("[")[0]), []).append(item)
        return [each for name in names for each in items.get(name_key(name), [name])]

    def find(self, names: Sequence[str], wanted_by: str, advice: str = "") -> list[int]:
        reader = self._reader
        found = [self.candidates(name) for name in names]
        if absent := [name for name, indices in zip(names, found, strict=True) if not indices]:
            has = "Its columns are" if reader.named else "It has no header, so its columns are"
            raise InputError(
                f"{reader.name} has no column {listing(absent)}, which {wanted_by}. "
                f"{has} {listing(reader.names, 30)}.{advice}"
            )
        for name, indices in zip(names, found, strict=True):
            if len(indices) > 1:
                raise InputError(
                    f"{reader.name}: {quoted(name)} could be any of "
                    f"{listing(reader.names[index] for index in indices)}. "
                    "Give its exact spelling with --columns."
                )
        return [indices[0] for indices in found]


def _by_number(name: str) -> str:
    return f"column_{name.strip()}" if name.strip().isdigit() else name


class Selection:
    """The first file with rows settles the columns, and later files are matched to it."""

    def __init__(
        self,
        readers: Sequence[Reader],
        context: Context,
        model: tuple[str, ...] | int | None,
        promoted: frozenset[str],
        categories: frozenset[Column] = frozenset(),
    ) -> None:
        self._categories = categories  # by name's key, or by place among the chosen columns
        self.categorical: tuple[int, ...] = ()
        self._options = context.options
        self._notes = context.notes
        self._model = model
        self._promoted = promoted
        fields = (field for reader in readers if reader.typed for field in reader.schema)
        self._typed_numbers = {name_key(field.name) for field in fields if _holds_numbers(field)}
        self._first: tuple[Reader, list[int]] | None = None
        self._left_out: dict[str, CellCounts] = {}
        self.names: tuple[str, ...] = ()
        self.named = False

    def choose(self, reader: Reader, sample: Batch) -> list[int]:
        """Return the indices of the chosen columns, followed by those of the groups and weights."""
        if self._first and not reader.named and len(reader.names) == len(self._first[0].names):
            if self.named:
                self._notes.notice("no header, so columns are matched by position.", reader.name)
            chosen = self._first[1]
        else:
            chosen = self._match(reader, sample)
        if self._first is None or (reader.named and not self.named):
            self._first = reader, chosen
            values = chosen[: len(chosen) - self._options.n_extras]
            self.names = tuple(reader.names[index] for index in values)
            self.named = reader.named
            self.categorical = tuple(
                place
                for place, name in enumerate(self.names)
                if {place, place - len(values), name_key(name)} & self._categories
            )
        for place, index in enumerate(chosen):
            if place not in self.coded:
                _check_type(reader, index)
        return chosen

    @property
    def coded(self) -> tuple[int, ...]:
        """The places of the columns that are read as categories: these, and the groups."""
        return self.categorical + (() if self._options.groups is None else (len(self.names),))

    def watched(self, reader: Reader) -> list[tuple[int, CellCounts]]:
        """The columns that were left out on the look of their first rows."""
        if reader.typed:
            return []
        left_out = self._left_out
        return [(i, left_out[name]) for i, name in enumerate(reader.names) if name in left_out]

    def late_numeric(self) -> frozenset[str]:
        """The columns left out that turned out to be numeric after all."""
        return frozenset(name for name, tally in self._left_out.items() if tally.numeric)

    def report(self) -> None:
        for name, tally in self._left_out.items():
            if tally.mixed:
                self._notes.warn(
                    f"Column {quoted(name)} mixes numbers with text such as "
                    f"{quoted(tally.example)}, and was left out."
                )

    def _match(self, reader: Reader, sample: Batch) -> list[int]:
        options, model, index = self._options, self._model, NameIndex(reader)
        roles = {"--group names": options.groups, "--weights names": options.weights}
        extras = [index.find([name], role)[0] for role, name in roles.items() if name is not None]
        if options.columns is not None:
            chosen = index.find(index.expanded(options.columns), "--columns names")
        elif isinstance(model, tuple) and reader.named:
            advice = " If they go by other names, list those in the model's order with --columns."
            chosen = index.find(model, "the model needs", advice)
        elif self._first and self.named and reader.named:
            advice = " Choose the columns that the files share with --columns."
            chosen = index.find(self.names, f"{self._first[0].name} has", advice)
            self._warn_of_extras(reader, sample, {*chosen, *extras})
        else:
            chosen = self._numeric_columns(reader, sample, extras)
        self._check_count(reader, chosen)
        self._check_repeats(reader, chosen, extras)
        return chosen + extras

    def _numeric_columns(self, reader: Reader, sample: Batch, extras: list[int]) -> list[int]:
        chosen, left_out = [], []
        for index, name in enumerate(reader.names):
            column = sample.columns[index]
            tally = CellCounts.of(column)
            if index in extras:
                continue
            if _is_saved_index(reader, index):
                if tally.filled or reader.typed:
                    self._notes.notice(
                        f"Left out column {quoted(name)}: a saved row index or label."
                    )
                continue
            text_numbers = not reader.typed and (tally.numeric or name in self._promoted)
            is_empty = column.type == pa.null() or not (reader.typed or tally.filled)
            numbers = _holds_numbers(reader.schema[index]) or (
                is_empty and name_key(name) in self._typed_numbers
            )
            if numbers or text_numbers or name_key(name) in self._categories:
                chosen.append(index)
            elif tally.numeric:
                self._notes.warn(
                    f"Column {quoted(name)} is stored as text, and was left out. "
                    "Name it in --columns to read it as numbers."
                )
            else:
                if not reader.typed:
                    self._left_out.setdefault(name, CellCounts())
                if tally.filled or (reader.named and reader.header[index].strip()):
                    left_out.append(name)
        if left_out:
            count = counted(len(left_out), "non-numeric column")
            self._notes.notice(f"Left out {count}: {listing(left_out)}.")
        if not chosen:
            advice = " Check --delimiter and --skip-rows." if reader.delimiter else ""
            raise InputError(
                f"{reader.name} has no numeric column to cluster among "
                f"{listing(reader.names)}.{advice} A column named in --columns is read as numbers."
            )
        if labels := [reader.names[i] for i in chosen if _LABELS.fullmatch(reader.names[i])]:
            self._notes.warn(
                "Clustering on what looks like an id, a date or the labels of an earlier fit: "
                f"{listing(labels)}. Choose the columns with --columns."
            )
        return chosen

    def _warn_of_extras(self, reader: Reader, sample: Batch, used: set[int]) -> None:
        assert self._first is not None
        first = self._first[0]
        known = {name_key(name) for name in first.names}
        for index, name in enumerate(reader.names):
            if index in used or name_key(name) in known or _is_saved_index(reader, index):
                continue
            if _holds_numbers(reader.schema[index]) or CellCounts.of(sample.columns[index]).numeric:
                self._notes.warn(f"Column {quoted(name)} is not in {first.name}, and was left out.")

    def _check_count(self, reader: Reader, chosen: list[int]) -> None:
        if self._model is not None:
            owner = "the model"
            expected = self._model if isinstance(self._model, int) else len(self._model)
        elif self._first is not None:
            owner, expected = self._first[0].name, len(self.names)
        else:
            return
        if len(chosen) != expected:
            raise InputError(
                f"{reader.name} gives {counted(len(chosen), 'column')} "
                f"({listing(reader.names[index] for index in chosen)}), but {owner} has "
                f"{expected:,}. List the right ones in order with --columns."
            )

    def _check_repeats(self, reader: Reader, chosen: list[int], extras: list[int]) -> None:
        if len(set(chosen)) < len(chosen):
            raise InputError(f"{reader.name}: one column is named twice in --columns or the model.")
        for index in set(extras) & set(chosen):
            name = quoted(reader.names[index])
            raise InputError(
                f"Column {name} cannot be both clustered and the --weights or --group."
            )
        written = [cell.strip() for cell in reader.header]
        used = {written[index] for index in chosen + extras}
        for cell, name in zip(written, reader.names, strict=True):
            if cell and cell != name and cell in used:
                self._notes.warn(
                    f"column name {quoted(cell)} is repeated; the repeat is called {quoted(name)}.",
                    reader.name,
                )


def _is_saved_index(reader: Reader, index: int) -> bool:
    """The row labels that pandas and R save along with a table."""
    cell = reader.header[index].strip()
    return bool(_SAVED_INDEX.fullmatch(cell)) or index in reader.index_columns


def _kind(field: pa.Field) -> str:
    """Arrow shows a type that no library has registered, such as pandas' periods, as integers."""
    return str(
        (field.metadata or {}).get(b"ARROW:extension:name", b"").decode() or value_type(field.type)
    )


def _holds_numbers(field: pa.Field) -> bool:
    return is_numeric(field.type) and _kind(field) == str(value_type(field.type))


def _check_type(reader: Reader, index: int) -> None:
    kind = _kind(field := reader.schema[index])
    if not (_holds_numbers(field) or is_string(field.type) or kind in ("bool", "null")):
        raise InputError(
            f"{reader.name}, column {quoted(reader.names[index])} holds {kind}, not numbers. "
            "Choose others with --columns."
        )


def describable(reader: Reader, sample: Batch, few_valued: frozenset[str]) -> list[str]:
    """The columns that hold numbers and nothing else, or few values."""

    def holds_numbers(index: int) -> bool:
        counts, field = CellCounts.of(sample.columns[index]), reader.schema[index]
        return _holds_numbers(field) or (not reader.typed and counts.numbers >= counts.filled > 0)

    return [
        name
        for index, name in enumerate(reader.names)
        if name_key(name) in few_valued
        or (holds_numbers(index) and not _is_saved_index(reader, index))
    ]
