"""What `init` gives a fit: centres to begin at, and with a model its preparation and lineage."""

from dataclasses import dataclass, replace
from typing import Any

from samecluster.arrays import Floats
from samecluster.errors import InputError, ModelFileError
from samecluster.inputs.centers import is_model_path, read_centers
from samecluster.inputs.rows import ColumnRequest
from samecluster.model.formats import read_model
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Options, Settings

_OWN_STARTS = ("k-means++", "random")
_PREPARATION = (
    "categorical", "scale", "bounds", "transforms", "missing", "missing_values", "column_weights",
    "metric", "n_components",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class GivenStart:
    """Cluster j grows from `centers[j]`. With no centres, the method makes its own start."""

    centers: Floats | None = None
    columns: tuple[str, ...] | None = None
    fitted: FittedModel | None = None

    @classmethod
    def of(cls, init: Any) -> "GivenStart":
        if init is None or (isinstance(init, str) and init in _OWN_STARTS):
            return cls()
        fitted = getattr(init, "fitted_model_", init)
        try:
            fitted = read_model(init) if is_model_path(init) else fitted
            if isinstance(fitted, FittedModel):
                return cls(fitted.model.centers, fitted.columns, fitted)
            return cls(*read_centers(init))
        except (FileNotFoundError, TypeError, ValueError) as error:
            kind = ModelFileError if isinstance(error, ModelFileError) else InputError
            raise kind(
                f"init must be centres, a fitted model, its file, 'k-means++' or 'random'. {error}"
            ) from None

    @property
    def setting(self) -> str | None:
        return None if self.centers is None else "given"

    @property
    def ancestors(self) -> tuple[str, ...]:
        return () if self.fitted is None else self.fitted.lineage

    def settings(self, asked: Settings) -> Settings:
        """`asked`, which has `setting` as its init, with any preparation that a model brings."""
        if self.centers is None:
            return asked
        if not 0 < len(self.centers) <= asked.n_clusters:
            raise InputError(
                f"init has {len(self.centers)} centres, but n_clusters is {asked.n_clusters}. "
                "To retire clusters and keep the others' ids, use refresh()."
            )
        if self.fitted is not None:
            return _with_preparation(asked, self.fitted)
        if asked.categorical:
            raise InputError("With categorical, init must be a model, which knows the categories.")
        return asked

    def options(self, options: Options) -> Options:
        if self.fitted is None:
            return replace(options, start=self.centers, start_columns=self.columns)
        return replace(options, start=self.centers, start_space=self.fitted.model.space)

    def wanted(self, settings: Settings) -> ColumnRequest:
        """The start's columns. Only a model sets their order, since its preparation goes by it."""
        if self.fitted is not None:
            return replace(ColumnRequest.by(self.fitted, weighted=False), takes_summaries=True)
        width = None if self.centers is None else self.centers.shape[1]
        request = ColumnRequest.of(settings, self.columns or width)
        return replace(request, keeps_order=True, takes_summaries=True)


def _with_preparation(asked: Settings, fitted: FittedModel) -> Settings:
    theirs = fitted.model.settings
    brought = {name: getattr(theirs, name) for name in _PREPARATION}
    merged = replace(asked, **brought)
    for name in _PREPARATION:
        value = getattr(asked, name)
        if value is None or (name == "categorical" and value == "auto"):
            continue
        indexed = replace(merged, **{name: value}).for_columns(fitted.n_columns, fitted.columns)
        if getattr(indexed, name) != brought[name]:
            raise InputError(
                f"The model in init brings its preparation, with {name}={brought[name]!r}, which "
                f"{name}={value!r} contradicts. Leave `{name}` out, or give only the centres."
            )
    return merged
