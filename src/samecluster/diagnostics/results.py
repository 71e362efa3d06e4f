"""What the typed results share."""

import math
import os
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from samecluster.atomic import atomic_write
from samecluster.limits import MIN_COUNT
from samecluster.model.parameters import whole_number
from samecluster.overwriting import require_replaceable


def plain(value: Any) -> Any:
    """As JSON can hold it. NaN and infinity become None."""
    if is_dataclass(value):
        value = {part.name: getattr(value, part.name) for part in fields(value) if part.repr}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Result:
    """A dataclass of findings. Fields with `repr=False` hold working material, not findings."""

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values that JSON can hold. NaN and infinity become None.

        Returns
        -------
        dict
            By attribute. It is what the command prints with `--json`.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, compare
        >>> model = ReplicableKMeans(2).fit([[1.0], [2.0], [21.0], [23.0]])
        >>> compare(model, model).to_dict()["identical"]
        True
        """
        return dict(plain(self))


class Reportable(Result):
    """Findings that a module of `reports` can present. That layer is found by name, on demand."""

    _page: ClassVar[str]

    def save_report(
        self, path: str | os.PathLike[str], *, min_count: int | None = None, overwrite: bool = False
    ) -> None:
        """Write one self-contained HTML page. It needs Matplotlib.

        Parameters
        ----------
        path : str or path
            The file to write. A failure leaves any earlier one whole.
        min_count : int, default=None
            The fewest rows, or subjects, behind a drawn bin or a cell. None is 3, or for a profile
            its own, which its table keeps in any case.
        overwrite : bool, default=False
            Replace any file but one of input rows. Otherwise, only an earlier report is replaced.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, compare
        >>> model = ReplicableKMeans(2).fit([[1.0], [2.0], [21.0], [23.0]])
        >>> compare(model, model).save_report("comparison.html")
        """
        page = self._rendered(min_count)[0]
        with atomic_write(path, "report", overwrite) as stream:
            stream.write(page.encode("utf-8", "backslashreplace"))

    def save_pictures(
        self, path: str | os.PathLike[str], *, min_count: int | None = None, overwrite: bool = False
    ) -> list[Path]:
        """Write each picture of the report as a file of its own. It needs Matplotlib.

        Parameters
        ----------
        path : str or path
            A name that ends in .svg, .pdf or .png. Each picture adds a word to it.
        min_count : int, default=None
            As in `save_report`.
        overwrite : bool, default=False
            Replace files that exist, unless they hold input rows.

        Returns
        -------
        list of Path
            The files written.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans, profile
        >>> rows = [[1.0], [2.0], [21.0], [23.0]] * 5
        >>> result = profile(ReplicableKMeans(2).fit(rows), rows)
        >>> [each.name for each in result.save_pictures("figure.svg")]
        ['figure-means.svg', 'figure-rows.svg']
        """
        canvas, base = import_module("samecluster.reports.canvas"), Path(path)
        form, pictures = canvas.picture_format(base), self._rendered(min_count)[1]
        paths = [base.with_stem(f"{base.stem}-{name}") for name in pictures]
        for each in paths:
            require_replaceable(each, None, overwrite)
        for each, figure in zip(paths, pictures.values(), strict=True):
            with atomic_write(each, overwrite=overwrite) as stream:
                stream.write(canvas.picture_bytes(figure, form))
        return paths

    def _rendered(self, min_count: int | None) -> tuple[str, dict[str, Any]]:
        """The page, and its pictures by name."""
        fewest = getattr(self, "min_count", MIN_COUNT) if min_count is None else min_count
        module = import_module(f"samecluster.reports.{self._page}")
        gallery = module.Gallery(whole_number("min_count", fewest, 1))
        return module.render(self, gallery), gallery.pictures
