"""The errors and warnings that samecluster raises on purpose."""


class InputError(ValueError):
    """Data or a parameter cannot be used. The message names the cause."""


class ModelFileError(InputError):
    """A model file is truncated, edited, too new, or not a model file."""


class ReplicabilityWarning(UserWarning):
    """An independent sample of this size is likely to give another model."""


class DataWarning(UserWarning):
    """The data was usable, but the result may not be what was meant."""


class ColumnError(InputError):
    """Raised where a column is known only by its place. Opening the data gives it its name."""

    def __init__(self, column: int, before: str, after: str) -> None:
        super().__init__(column, before, after)
        self.column, self.before, self.after = column, before, after

    def __str__(self) -> str:
        return f"{self.before} the column at index {self.column}{self.after}"

    def named(self, name: str) -> InputError:
        return InputError(f"{self.before} column {name!r}{self.after}")
