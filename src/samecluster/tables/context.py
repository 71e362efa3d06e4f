"""What the readers of one table share: options, notes for the user, and a temporary folder."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from samecluster.errors import InputError, option
from samecluster.model.blank_codes import BlankCodes, MissingValues
from samecluster.model.columns import Column
from samecluster.model.sample import FittedModel
from samecluster.tables.options import ReadOptions

Progress = Callable[[int], None]
_MOST_PER_TOPIC = 3


@dataclass
class Context:
    """Notices say what was done; warnings say that it may not be what was meant."""

    options: ReadOptions
    named: tuple[str, ...]  # the columns that the user or a model asks for
    mentioned: Sequence[Column]  # the columns that other settings refer to
    missing_values: MissingValues
    model: FittedModel | None  # whose way of reading files applies
    progress: Progress | None
    blank_codes: BlankCodes | None = None  # known once the columns are chosen
    # If other columns follow a model's, only to be described: how many are the model's.
    n_checked: int | None = None

    def __post_init__(self) -> None:
        self.remembered: Mapping[str, Any] = self.model.reading if self.model else {}
        self.notices: list[str] = []
        self.warnings: list[str] = []
        self.identities: set[tuple[int, int]] = set()  # of the input files on disk
        self.blank_rows: dict[str, set[int]] = defaultdict(set)  # their numbers, by file
        self._recalled: dict[str, Any] = {}
        self._files_by_text: dict[str, set[str]] = defaultdict(set)
        self._n_read = 0
        self._folder: TemporaryDirectory[str] | None = None

    def recall(self, name: str) -> Any:
        """The model's value of an option that the user has not set, if it has one."""
        if (value := self.remembered.get(name)) is not None:
            self._recalled[name] = value
            self.notice(f"Read with {option(name, value)}, as the model's own rows were.")
        return value

    @property
    def reading(self) -> dict[str, Any]:
        """What a model of these rows remembers. An encoding, a decimal mark or a count of rows
        to skip could silently misread a file that is saved otherwise, so those are not among it.
        """
        options = self.options
        given: dict[str, Any] = {
            "layer": options.layer,
            "sheet": options.sheet and str(options.sheet),
            "missing": options.missing == "drop" and "drop",
            "strip_flags": options.strip_flags,
        }
        return self._recalled | {name: value for name, value in given.items() if value}

    def notice(self, text: str, file: str | None = None) -> None:
        self._add(self.notices, text, file)

    def warn(self, text: str, file: str | None = None) -> None:
        self._add(self.warnings, text, file)

    def _add(self, messages: list[str], text: str, file: str | None) -> None:
        if file is not None:  # a folder of a thousand like files must not give as many lines
            (files := self._files_by_text[text]).add(file)
            text = f"{file if len(files) <= _MOST_PER_TOPIC else 'Further files'}: {text}"
        if text not in messages:
            messages.append(text)

    def advance(self, n_rows: int) -> None:
        self._n_read += n_rows
        if self.progress is not None:
            self.progress(self._n_read)

    def new_path(self) -> Path:
        """The folder is made on first use, so that files read in place need no writable one."""
        parent = self.options.spool_dir
        try:
            self._folder = self._folder or TemporaryDirectory(
                prefix="samecluster-", dir=parent, ignore_cleanup_errors=True
            )
        except OSError as error:
            raise InputError(
                f"Cannot keep temporary files in {parent or 'the temporary folder'}: "
                f"{error.strerror}. Name another folder with {option('spool_dir')}."
            ) from error
        return Path(self._folder.name, uuid4().hex).absolute()

    def close(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
