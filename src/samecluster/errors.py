"""The errors and warnings that samecluster raises on purpose.

A message may name a parameter or its flag. Python shows the parameter, and the command line the
flag (see `cli.wording`). Users' text is left alone if it is quoted or is a path.
"""

import re

QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# A path may hold spaces, so all the words that run into a suffix or a slash are spared.
PATH = r"(?:\w[\w =()+-]*?)?(?:(?<!ReadOptions)\.[A-Za-z]|[/\\])[^\s,;:]*"

READ_OPTIONS = (
    "columns", "weights", "groups", "missing", "delimiter", "decimal", "thousands", "encoding",
    "header", "quotes", "skip_rows", "skip_after_header", "skip_footer", "sheet", "layer",
    "format", "spool_dir", "strip_flags",
)  # fmt: skip
_SETTINGS = "categorical", "missing_values", "column_weights", "scale", "bounds", "protocol"
_FLAG = re.compile(
    rf"{QUOTED}|(?<![^\s(])--(?P<no>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)(?!\.?[\w/-])"
    rf"(?: (?P<value>{QUOTED}|(?:-?\d+|N|drop|impute|skip|auto|std)\b))?"
)


def _as_parameter(found: re.Match[str]) -> str:
    name = (found["name"] or "").replace("-", "_")
    name = "groups" if name == "group" else name
    if name not in (*READ_OPTIONS, *_SETTINGS) or re.match(
        PATH, found.string[found.start("name") :]
    ):
        return found[0]
    value = found["value"]
    is_setting = name in _SETTINGS or value in ("impute", "skip")
    if name in ("header", "quotes"):
        value = str(not found["no"])
    elif value is None:
        return f"`{name}`" if is_setting else f"ReadOptions.{name}"
    elif value[0].islower():
        value = repr(value)
    return f"{name}={value}" if is_setting else f"ReadOptions({name}={value})"


class _NamesParameters(Exception):
    def __str__(self) -> str:
        return _FLAG.sub(_as_parameter, super().__str__())


class InputError(_NamesParameters, ValueError):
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


class ReplicabilityWarning(_NamesParameters, UserWarning):
    """An independent sample of this size is likely to give another model.

    Examples
    --------
    >>> import warnings
    >>> from samecluster import ReplicabilityWarning
    >>> warnings.simplefilter("error", ReplicabilityWarning)
    """


class DataWarning(_NamesParameters, UserWarning):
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
