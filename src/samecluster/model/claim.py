"""A claim: what a second site needs to recognise a model, and no centre of it."""

import os
import re
from dataclasses import dataclass
from typing import Any, Self

from samecluster.errors import InputError
from samecluster.model.formats import MODEL_FILE
from samecluster.model.formats.envelope import FileKind
from samecluster.model.formats.v1 import texts
from samecluster.model.parameters import whole_number
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings


@dataclass(frozen=True)
class Claim:
    """Of the rows, it holds only the sample size and the model's fingerprint.

    Attributes
    ----------
    settings : everything besides the rows that decided the model.
    columns : their names, or None.
    n_columns : how many there are.
    n_rows : the sample size, as a whole number of rows.
    fingerprint : the model's.
    n_groups : the number of subjects, if the rows were grouped.
    """

    settings: Settings
    columns: tuple[str, ...] | None
    n_columns: int
    n_rows: int
    fingerprint: str
    n_groups: int | None = None

    @classmethod
    def of(cls, fitted: FittedModel) -> Self:
        if fitted.ancestors:
            raise InputError(
                "This model took its cluster ids from an earlier one in a refresh, so no other "
                "site could find it. Fit afresh, and claim that model."
            )
        model, n_rows = fitted.model, max(1, round(fitted.sample.effective_rows))
        columns = fitted.columns, fitted.n_columns
        return cls(model.settings, *columns, n_rows, model.fingerprint, fitted.sample.n_groups)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Claim":
        """Read a claim, or take that of a model file. `ModelFileError` says what is wrong."""
        document = _CLAIM_FILE.parse(path)
        if isinstance(document, dict) and document.get("format") == MODEL_FILE.format:
            return cls.of(MODEL_FILE.content_of(document, path))
        return _CLAIM_FILE.content_of(document, path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "n_rows": self.n_rows,
            "n_groups": self.n_groups,
            "n_columns": self.n_columns,
            "columns": self.columns,
            "settings": self.settings.covered,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the claim as JSON. A failure leaves any earlier file whole."""
        _CLAIM_FILE.write(1, self.to_dict(), path)


def _read_version_1(document: dict[str, Any]) -> Claim:
    n_columns, given = whole_number("n_columns", document["n_columns"], 1), document["settings"]
    whole_number("protocol", given["protocol"], 1)
    columns = None if document["columns"] is None else texts(document["columns"], "columns")
    if columns is not None and len(columns) != n_columns:
        raise InputError(f"there should be {n_columns} column names")
    if not re.fullmatch("[0-9a-f]{64}", document["fingerprint"]):
        raise InputError("the fingerprint should be 64 hexadecimal digits")
    n_rows = whole_number("n_rows", document["n_rows"], 1, 1e300)
    if (n_groups := document["n_groups"]) is not None:
        whole_number("n_groups", n_groups, 1, 1e300)
    settings = Settings(**given).for_columns(n_columns)
    return Claim(settings, columns, n_columns, n_rows, document["fingerprint"], n_groups)


_CLAIM_FILE = FileKind("claim", {1: _read_version_1}, ("settings",))
