"""The errors and warnings that samecluster raises on purpose, and how they name an option."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

READ_OPTIONS = (
    "columns", "weights", "groups", "missing", "delimiter", "decimal", "thousands", "encoding",
    "header", "quotes", "skip_rows", "skip_after_header", "skip_footer", "sheet", "layer",
    "format", "spool_dir", "strip_flags",
)  # fmt: skip

# While a command runs: what gives the flag for a parameter and its value, if it has one.
FLAG_FOR: ContextVar[Callable[[str, object], str | None] | None] = ContextVar("flag", default=None)


def option(name: str, value: object = None) -> str:
    """A parameter as its user would type it: a flag in a command, and otherwise Python."""
    if (flag_for := FLAG_FOR.get()) and (flag := flag_for(name, value)):
        return flag
    is_setting = name not in READ_OPTIONS or value in ("impute", "skip")
    if value is None:
        return name if is_setting else f"ReadOptions.{name}"
    return f"{name}={value!r}" if is_setting else f"ReadOptions({name}={value!r})"


class InputError(ValueError):
    """Data or a parameter cannot be used. The message names the cause.

    Examples
    --------
    >>> from samecluster import InputError, ReplicableKMeans
    >>> try:
    ...     ReplicableKMeans(0).fit([[1.0], [2.0]])
    ... except InputError as error:
    ...     print(str(error)[:33])
    n_clusters must be a whole number
    """


class ModelFileError(InputError):
    """A model file is truncated, edited, too new, or not a model file.

    Examples
    --------
    >>> import pathlib, samecluster
    >>> _ = pathlib.Path("notes.json").write_text("{}")
    >>> samecluster.load("notes.json")
    Traceback (most recent call last):
    samecluster.errors.ModelFileError: notes.json is not a samecluster model file.
    """


class ReplicabilityWarning(UserWarning):
    """An independent sample of this size is likely to give another model.

    Examples
    --------
    >>> import warnings
    >>> from samecluster import ReplicabilityWarning
    >>> warnings.simplefilter("error", ReplicabilityWarning)
    """


class DataWarning(UserWarning):
    """The data was usable, but the result may not be what was meant.

    Examples
    --------
    >>> import warnings
    >>> from samecluster import DataWarning
    >>> warnings.simplefilter("error", DataWarning)
    """


class ColumnError(InputError):
    """Raised where a column is known only by its place. Opening the data gives it its name."""

    def __init__(self, column: int, before: str, after: str) -> None:
        super().__init__(column, before, after)
        self.column = column
        self.before = before
        self.after = after

    def __str__(self) -> str:
        return f"{self.before} the column at index {self.column}{self.after}"

    def named(self, name: str) -> InputError:
        return InputError(f"{self.before} column {name!r}{self.after}")


def quietly() -> AbstractContextManager[None]:
    """For fits that the user never sees, so that a warning about them would only confuse."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
