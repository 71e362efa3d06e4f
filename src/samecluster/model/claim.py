"""A claim: what a second site needs to recognise a model, and no centre of it."""

import math
import os
import re
from dataclasses import asdict, dataclass
from typing import Any, Self

from samecluster.errors import InputError
from samecluster.model.formats import MODEL_FILE
from samecluster.model.formats.checks import finite_array, optional, texts
from samecluster.model.formats.envelope import FileKind
from samecluster.model.parameters import real_number, whole_number
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings


def _rounded_explained(share: float) -> float:
    """Three digits of the explained or the unexplained part, whichever is smaller."""
    share = max(share, 0.0)  # a rounded centre can lie further from the rows than their mean
    smaller = max(min(share, 1 - share), 1e-9)
    return round(share, 2 - math.floor(math.log10(smaller)))


@dataclass(frozen=True)
class ClaimSummary:
    """A model's population in a few rounded numbers.

    Attributes
    ----------
    shares : tuple of float
        Each cluster's share of the rows, to two digits.
    explained : float or None
        The share of the variance that the centres explain. None unless the model is k-means.
    """

    shares: tuple[float, ...]
    explained: float | None

    @classmethod
    def of(cls, fitted: FittedModel) -> Self:
        explained = fitted.explained
        return cls(
            tuple(float(f"{share:.2g}") for share in fitted.sample.shares),
            None if explained is None else _rounded_explained(explained),
        )


@dataclass(frozen=True)
class Claim:
    """What another site needs to `confirm` a model. It shows no centre.

    Get one from a fitted estimator's `claim`, or from `Claim.load`.

    Attributes
    ----------
    settings : Settings
        Everything besides the rows that decided the model.
    columns : tuple of str or None
        The names of the columns, if they have any.
    n_columns : int
        How many there are.
    n_rows : int
        The sample size, which with importance weights is the effective one.
    fingerprint : str
        The model's or, if that is unrounded, its rounded twin's.
    n_groups : int or None
        The number of subjects, if the rows were grouped.
    summary : ClaimSummary or None
        If it was asked for: each cluster's rounded share as `shares`, and the share of variance
        explained as `explained`.

    Examples
    --------
    >>> import numpy as np
    >>> from samecluster import ReplicableKMeans
    >>> rows = np.random.default_rng(0).normal(size=(400, 2))
    >>> rows[:100] += 10
    >>> claim = ReplicableKMeans(2).fit(rows).claim(summary=True)
    >>> claim.n_rows, sorted(claim.summary.shares)
    (400, [0.25, 0.75])
    """

    settings: Settings
    columns: tuple[str, ...] | None
    n_columns: int
    n_rows: int
    fingerprint: str
    n_groups: int | None = None
    summary: ClaimSummary | None = None

    def __post_init__(self) -> None:
        if self.settings.steps.rounding is None:
            raise InputError(
                "A steady model cannot be claimed or confirmed: it promises another site the same "
                "ids, not the same bits. Fit there with the same settings and seed, and use "
                "compare() on the two models and some rows. Or use verify(), or the default method."
            )
        if self.settings.init is not None:
            raise InputError(
                "This model grew from given centres, by init or a refresh, so no other site could "
                "find it from its own rows. Fit afresh and claim that model, or use verify()."
            )

    @classmethod
    def of(cls, fitted: FittedModel, summary: bool = False) -> Self:
        """Make the claim of a model. An estimator's `claim` calls this.

        Parameters
        ----------
        fitted : FittedModel
            An estimator's `fitted_model_`.
        summary : bool, default=False
            Whether to state the clusters' shares and the share of variance explained.

        Returns
        -------
        Claim
            The claim.

        Examples
        --------
        >>> from samecluster import Claim, ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0.0], [1.0], [9.0], [10.0]])
        >>> Claim.of(model.fitted_model_).fingerprint == model.rounded().fingerprint_
        True
        """
        has_own_ids = fitted.model.settings.init is None and not fitted.ancestors
        claimed = fitted.rounded() if fitted.model.skips_rounding and has_own_ids else fitted
        claim = cls(
            settings=fitted.model.settings,
            columns=fitted.columns,
            n_columns=fitted.n_columns,
            n_rows=max(1, round(fitted.sample.effective_rows)),
            fingerprint=claimed.model.fingerprint,
            n_groups=fitted.sample.n_groups,
            summary=ClaimSummary.of(claimed) if summary else None,
        )
        if fitted.ancestors:
            raise InputError(
                "This model descends from an earlier one, by a refresh or a reordering, so no "
                "other site could find it. Claim a model as it was first fitted, or use verify()."
            )
        return claim

    @classmethod
    def load(cls, path: str | os.PathLike[str], summary: bool = False) -> "Claim":
        """Read a claim, or take that of a model file.

        Parameters
        ----------
        path : str or path
            A claim or a model file. `ModelFileError` says what is wrong with it.
        summary : bool, default=False
            Whether a model's claim gets a summary. A claim file keeps any that it has.

        Returns
        -------
        Claim
            The claim.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from samecluster import Claim, ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0.0], [1.0], [9.0], [10.0]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(path := pathlib.Path(folder, "model.json"))
        ...     Claim.load(path, summary=True).summary.shares
        (0.5, 0.5)
        """
        return claim_in(read_claim_or_model(path), summary, path)

    def to_dict(self) -> dict[str, Any]:
        """Give the claim as plain values.

        Returns
        -------
        dict
            The fields, with `summary` only if there is one.

        Examples
        --------
        >>> from samecluster import ReplicableKMeans
        >>> model = ReplicableKMeans(2).fit([[0.0], [1.0], [9.0], [10.0]])
        >>> model.claim().to_dict()["n_rows"]
        4
        """
        return {
            "fingerprint": self.fingerprint,
            "n_rows": self.n_rows,
            "n_groups": self.n_groups,
            "n_columns": self.n_columns,
            "columns": self.columns,
            "settings": self.settings.covered,
        } | ({} if self.summary is None else {"summary": asdict(self.summary)})

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the claim as JSON. A failure leaves any earlier file whole.

        Parameters
        ----------
        path : str or path
            The file to write.
        overwrite : bool, default=False
            Replace any file but one of input rows. Otherwise, only an earlier claim is replaced.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from samecluster import Claim, ReplicableKMeans
        >>> claim = ReplicableKMeans(2).fit([[0.0], [1.0], [9.0], [10.0]]).claim()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     claim.save(path := pathlib.Path(folder, "claim.json"))
        ...     Claim.load(path) == claim
        True
        """
        _CLAIM_FILE.write(self.to_dict(), path, overwrite)


def read_claim_or_model(path: str | os.PathLike[str]) -> Claim | FittedModel:
    document = _CLAIM_FILE.parse(path)
    if isinstance(document, dict) and document.get("format") == MODEL_FILE.format:
        return MODEL_FILE.content_of(document, path)
    return _CLAIM_FILE.content_of(document, path)


def claim_in(found: Claim | FittedModel, summary: bool, path: str | os.PathLike[str]) -> Claim:
    if isinstance(found, FittedModel):
        return Claim.of(found, summary)
    if summary and found.summary is None:
        raise InputError(f"{path} is a claim without a summary. Only its model can give one.")
    return found


def _summary_from(part: dict[str, Any], k: int) -> ClaimSummary:
    shares = finite_array(part["shares"], "shares", k)
    if shares.min() < 0 or not 0.9 < shares.sum() < 1.1:
        raise InputError("the shares should add up to about 1")
    if (explained := part["explained"]) is not None:
        explained = real_number("explained", explained, "from 0 to 1", lambda e: 0 <= e <= 1)
    return ClaimSummary(tuple(shares.tolist()), explained)


def _read(document: dict[str, Any]) -> Claim:
    n_columns, given = whole_number("n_columns", document["n_columns"], 1), document["settings"]
    whole_number("protocol", given["protocol"], 1)
    columns = optional(document, "columns", texts, "column names", n_columns)
    if not re.fullmatch("[0-9a-f]{64}", document["fingerprint"]):
        raise InputError("the fingerprint should be 64 hexadecimal digits")
    n_rows = whole_number("n_rows", document["n_rows"], 1, 1e300)
    if (n_groups := document["n_groups"]) is not None:
        whole_number("n_groups", n_groups, 1, 1e300)
    settings = Settings(**given).for_columns(n_columns)
    summary = optional(document, "summary", _summary_from, settings.n_clusters)
    return Claim(settings, columns, n_columns, n_rows, document["fingerprint"], n_groups, summary)


_CLAIM_FILE = FileKind("claim", 3, _read, ("settings",))
