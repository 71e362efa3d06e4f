"""A profile as the first table of a paper: a line for each statistic, and a cell for each part."""

import math
from collections.abc import Iterator, Sequence

from samecluster.diagnostics.profiling.clusters import ClusterProfile
from samecluster.disclosure import WITHHELD
from samecluster.model.categories import BLANK, name_of
from samecluster.numerals import to_spread

Parts = Sequence[ClusterProfile]  # the clusters, and last all rows
_NONE = "–"


def _count(n: float) -> str:
    return WITHHELD if math.isnan(n) else f"{n:,.1f}".removesuffix(".0")


def _with_share(part: ClusterProfile, n: float, share: float) -> str:
    if part.n == 0:
        return _NONE
    return WITHHELD if math.isnan(part.n + n + share) else f"{_count(n)} ({share:.1%})"


def _difference(size: float) -> str:
    return "" if math.isnan(size) else f"{size:.2f}".replace("inf", "∞")


def size_line(parts: Parts) -> list[str]:
    return ["n (%)", *(_with_share(x, x.n, x.share) if x.n else "0 (0.0%)" for x in parts), ""]


def _spread(parts: Parts, column: str) -> float:
    """That of all rows, but small enough to show two digits of a tight cluster's deviation."""
    deviations = [each.standard_deviations[column] for each in parts]
    whole = deviations[-1] if deviations[-1] >= 0 else max([0, *deviations])
    return min([whole, *(10 * each for each in deviations if each > whole / 1000)])


def number_lines(parts: Parts, column: str, heading: str, difference: float) -> Iterator[list[str]]:
    spread = _spread(parts, column)

    def cells(form: str, values: Iterator[tuple[float, ...]]) -> list[str]:
        return [
            (_NONE if part.blanks[column] == part.n else WITHHELD)
            if math.isnan(each[0])
            else form.format(*(to_spread(value, spread) or _NONE for value in each))
            for part, each in zip(parts, values, strict=True)
        ]

    if column in parts[-1].ones:
        shares = (_with_share(each, *each.ones[column]) for each in parts)
        yield [f"{heading} = 1, n (%)", *shares, _difference(difference)]
    else:
        moments = ((each.means[column], each.standard_deviations[column]) for each in parts)
        yield [f"{heading}, mean (SD)", *cells("{} ({})", moments), _difference(difference)]
        ranks = ((each.medians[column], *each.quartiles[column]) for each in parts)
        yield [f"{heading}, median [Q1, Q3]", *cells("{} [{}, {}]", ranks), ""]
    if parts[-1].blanks[column]:
        yield [f"{heading}, blanks", *(_count(each.blanks[column]) for each in parts), ""]


def file_lines(parts: Parts, column: str, shares: dict[str, list[float]]) -> Iterator[list[str]]:
    for file, own in shares.items():
        counts = (each.category_counts[column].get(file, 0) for each in parts)
        cells = map(_with_share, parts, counts, [*own, 1.0])
        yield [f"{column} = {file}, n (% of the file)", *cells, ""]


def category_lines(
    parts: Parts, column: str, heading: str, most: int | None, differences: dict[str, float]
) -> Iterator[list[str]]:
    """The commonest values, then the rest as one, then the blanks."""
    blank = name_of(BLANK, {})
    values = [value for value in parts[-1].categories[column] if value != blank]
    n_shown = len(values) if most is None or len(values) <= most + 1 else most
    groups = [(f"{heading} = {value}", [value]) for value in values[:n_shown]]
    if rest := values[n_shown:]:
        groups.append((f"{heading}, {len(rest)} other values", rest))
    if parts[-1].blanks[column]:
        groups.append((f"{heading}, blanks", [blank]))
    for title, members in groups:
        counts = (sum(x.category_counts[column].get(value, 0) for value in members) for x in parts)
        shares = (sum(x.categories[column].get(value, 0) for value in members) for x in parts)
        difference = "" if members[1:] else _difference(differences[members[0]])
        yield [f"{title}, n (%)", *map(_with_share, parts, counts, shares), difference]
