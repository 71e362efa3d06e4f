"""How the share of rows with the same id changes with the size of the samples."""

# −log(share) grows as this power of the noise's variance. Small noise gives ½, and the rest is
# measured: with more noise, the rows that are easily swayed have been swayed already.
_GROWTH = 0.4


def same_id_with(share: float, times_the_rows: float) -> float:
    """The share to expect from samples this many times as large as those that gave `share`."""
    return float(share ** (times_the_rows**-_GROWTH))
