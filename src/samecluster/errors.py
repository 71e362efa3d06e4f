"""The errors and warnings that samecluster raises on purpose."""


class InputError(ValueError):
    """Data or a parameter cannot be used. The message names the cause."""


class ModelFileError(InputError):
    """A model file is truncated, edited, too new, or not a model file."""


class ReplicabilityWarning(UserWarning):
    """An independent sample of this size is likely to give another model."""


class DataWarning(UserWarning):
    """The data was usable, but the result may not be what was meant."""
