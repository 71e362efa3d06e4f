"""What a fit notes about its rows, so that later ones can be compared. No fingerprint covers it."""

from dataclasses import dataclass, replace

from samecluster.arrays import Floats, Ints

FAR_SHARE = 0.005  # of the fit's own rows


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """By raw column. Numbers are clipped and transformed; a category's moments are zero."""

    means: Floats
    deviations: Floats
    kurtoses: Floats
    blank_shares: Floats
    # By categorical column, among its known values: the share of each category that the model
    # lists, and last of all the others.
    category_shares: dict[int, Floats]


@dataclass(frozen=True)
class Explained:
    """The share of variance that the centres explain, on rows as they are and once shuffled."""

    share: float
    shuffled: float
    error: float  # the standard error of their difference


@dataclass(frozen=True, eq=False)
class Record:
    columns: ColumnSummary
    far_distances: Floats  # by cluster: a row beyond this is unlike the cluster's own
    explained: Explained
    n_rows: float  # the independent rows behind the last two
    widths: Floats | None = None  # by cluster: its deviation in its widest direction; from format 4

    def reordered(self, order: Ints) -> "Record":
        widths = None if self.widths is None else self.widths[order]
        return replace(self, far_distances=self.far_distances[order], widths=widths)
