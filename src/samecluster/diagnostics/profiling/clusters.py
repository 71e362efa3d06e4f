"""What a profile says of one cluster."""

import math
from dataclasses import dataclass

from samecluster.disclosure import WITHHELD
from samecluster.numerals import to_spread


@dataclass(frozen=True, eq=False)
class Trait:
    """A column, or one of its categories, that sets a cluster apart.

    Attributes
    ----------
    column : str
        The column's name.
    category : str or None
        None for a column of numbers.
    value, overall : float
        The mean, or the category's share, in the cluster and in all rows. Withheld values play
        no part in the mean of all rows.
    score : float
        Their difference, in deviations of the column over all rows.
    clustered : bool
        Whether the model uses the column.
    """

    column: str
    category: str | None
    value: float
    overall: float
    score: float
    clustered: bool

    def __str__(self) -> str:
        if self.category is not None:
            return f"{self.column}={self.category} {self.value:.0%} (all {self.overall:.0%})"
        level = "high" if self.score > 0 else "low"
        deviation = abs((self.value - self.overall) / self.score)
        value, overall = (to_spread(each, deviation) for each in (self.value, self.overall))
        return f"{level} {self.column} {value} (all {overall})"


@dataclass(frozen=True, eq=False)
class ClusterProfile:
    """One cluster, or all rows. Statistics are weighted, and of the known values as they are.

    A withheld value is NaN.

    Attributes
    ----------
    cluster : int or None
        The id, or None for all rows.
    name : str or None
        The cluster's name, if it has one.
    size, share : float
        The total weight, and its share of that of all rows.
    means, medians : dict of str to float
        By column of numbers, neither clipped nor transformed. NaN if no value is known.
    categories : dict of str to dict
        By categorical column, each value's share, the commonest first. A blank is a value.
    distinctive : tuple of Trait
        Up to three, the strongest first.
    n : float
        The number of rows, or the total weight if weights are counts.
    standard_deviations : dict of str to float
        With n − 1 in the denominator, for the n known values.
    quartiles : dict of str to (float, float)
        The first and the third. Between two values, they are the mean of both.
    blanks : dict of str to float
        By column of any kind, counted like `n`.
    category_counts : dict of str to dict
        Like `categories`, but counted like `n`.
    ones : dict of str to (float, float)
        By column of only 0 and 1, the count of its ones, and their share of all the rows.
    certainty : float
        The mean of the model's `certainty` over these rows. NaN if the model cannot tell.
    """

    cluster: int | None
    name: str | None
    size: float
    share: float
    means: dict[str, float]
    medians: dict[str, float]
    categories: dict[str, dict[str, float]]
    distinctive: tuple[Trait, ...]
    n: float
    standard_deviations: dict[str, float]
    quartiles: dict[str, tuple[float, float]]
    blanks: dict[str, float]
    category_counts: dict[str, dict[str, float]]
    ones: dict[str, tuple[float, float]]
    certainty: float = math.nan

    @property
    def label(self) -> str:
        return "Overall" if self.cluster is None else f"{self.cluster} {self.name or ''}".strip()

    @property
    def firmness(self) -> str:
        """Words to follow the summary, if the model can tell."""
        return f". Mean certainty of the id: {self.certainty:.2f}" if self.certainty >= 0 else ""

    @property
    def summary(self) -> str:
        usual = WITHHELD if math.isnan(self.n) else "close to the average"
        return "; ".join(map(str, self.distinctive)) or usual
