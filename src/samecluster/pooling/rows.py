"""A list of summaries as `X`: check that they agree, and open them as one source of rows."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from samecluster.errors import InputError
from samecluster.inputs.rows import ColumnRequest, Rows
from samecluster.model.categories import BLANK_SPELLINGS
from samecluster.model.coding import Cell, Coding, Tally
from samecluster.model.settings import Settings
from samecluster.overwriting import has_mark
from samecluster.pooling.stand_ins import stand_ins
from samecluster.pooling.summary import ROW_STEPS, SUMMARY_FILE, Summary
from samecluster.sources.base import Part, PartSource

_MOST_BYTES = 64 << 20  # a larger file is rows, and is not read whole to make sure
_VALUES, _STAND_INS = 2_000_000, (4, 128)  # in all, and the limits for one group
_PROFILE_STAND_INS = 8  # for each row, so that chance adds less to a small site's shares


def is_summary(item: Any) -> bool:
    if not (isinstance(item, str | os.PathLike) and os.path.isfile(item)):  # noqa: PTH113
        return isinstance(item, Summary)
    with Path(item).open("rb") as stream:
        is_object = b"{" in stream.read(8) and stream.seek(0, os.SEEK_END) < _MOST_BYTES
    return is_object and has_mark(Path(item), "summary")


def _sites(items: list[Any]) -> dict[str, Summary]:
    """By name, in an order that their content decides."""
    stems = [Path(x).stem if isinstance(x, str | os.PathLike) else "" for x in items]
    found: dict[str, tuple[str, Summary]] = {}
    for place, (item, stem) in enumerate(zip(items, stems, strict=True), 1):
        name, summary = f"site #{place}", item
        if stem:
            is_distinct = [*stems, *BLANK_SPELLINGS].count(stem) == 1
            name, summary = stem if is_distinct else str(item), SUMMARY_FILE.read(item)
        if not isinstance(summary, Summary):
            raise InputError(f"Item {place} of the list is no summary. Summarise every site.")
        if (known := found.setdefault(summary.digest, own := (name, summary))) is not own:
            raise InputError(f"One summary is given twice, as {known[0]!r} and as {name!r}.")
    return dict(found[digest] for digest in sorted(found))


def _require_like(sites: dict[str, Summary], other: str, columns: Any, settings: Settings) -> None:
    """`columns` are the other's names, or else their number."""
    for name, site in sites.items():
        steps = [(x, getattr(site.settings, x), getattr(settings, x)) for x in ROW_STEPS]
        for step, own, theirs in [("columns", site.columns or site.n_columns, columns), *steps]:
            if own != theirs:
                raise InputError(
                    f"The summary {name!r} and {other} disagree on `{step}`: {own!r} against "
                    f"{theirs!r}. Give every site's summarize() the same, in the same order."
                )


def _refuse_rows(_: Any) -> Any:
    raise InputError("A summary has no rows. Only fit and profile take summaries.")


@dataclass(frozen=True, kw_only=True)
class PooledRows(Rows):
    sites: dict[str, Summary]
    parts: list[Part]  # each site's stand-ins, as one chunk
    workers: None = None

    def settle(self, settings: Settings) -> Settings:
        """With the preparation that the sites applied, which `settings` may only repeat."""
        if not settings.goal.is_mean:
            raise InputError("k-centers follows the farthest rows, which a summary does not hold.")
        site = next(iter(self.sites.values()))
        ways = {each.settings.missing for each in self.sites.values()} - {None}
        if len(ways) > 1 and settings.missing is None:
            raise InputError("The summaries disagree on `missing`. Tell the fit which to do.")
        steps = {x: getattr(site.settings, x) for x in ROW_STEPS}
        steps |= {x: own for x in steps if (own := getattr(settings, x)) not in (None, "auto")}
        settings = replace(settings, missing=settings.missing or next(iter(ways), None), **steps)
        settings = settings.for_columns(site.n_columns, site.columns)
        _require_like(self.sites, "the fit", site.columns or site.n_columns, settings)
        return settings


def pooled_rows(items: list[Any], n_jobs: int | None, request: ColumnRequest) -> PooledRows:
    if not request.takes_summaries:
        _refuse_rows(items)
    sites = _sites(items)
    (name, first), every = next(iter(sites.items())), list(sites.values())
    _require_like(sites, repr(name), first.columns or first.n_columns, first.settings)
    columns = (first.columns and (request.names or first.columns)) or first.n_columns
    theirs = request.fitted.model.settings if request.fitted else first.settings
    _require_like(sites, "the model", columns, theirs)
    if request.others:  # a profile, whose weights add up to the rows
        unit = sum(x.n_rows for x in every) / sum(x.weights.sum() for x in every)
        every = [
            replace(x, counts=x.counts * _PROFILE_STAND_INS, weights=x.weights * unit)
            for x in every
        ]
    most = np.clip(_VALUES // sum(each.means.size for each in every), *_STAND_INS)
    parts: list[Part] = [partial(list, [stand_ins(each, most)]) for each in every]
    tallies = {
        c: Tally(Cell(*pair, False) for each in every for pair in each.categories[c].items())
        for c in first.categories
    }
    return PooledRows(
        *(PartSource(parts, first.n_columns, n_jobs), first.columns, first.weights_column),
        map=_refuse_rows,
        codings={c: Coding(all(c in each.by_value for each in every)) for c in tallies},
        tallies=tallies.copy,
        is_chosen=True,
        is_grouped=any(each.n_subjects for each in every),
        groups_column=first.groups_column,
        sites=sites,
        parts=parts,
    )
