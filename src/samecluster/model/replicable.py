"""The replicable state: what two sites agree on, and all that labelling a row needs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Labels
from samecluster.errors import InputError
from samecluster.exact.distances import nearest, pairwise
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.sources.checks import require_finite

ARRAY_FIELDS = ("centers", "scales", "projection", "projected_centers")


@dataclass(frozen=True, eq=False)
class Model:
    """Settings and centres. Methods take C-ordered float64 rows in the user's units."""

    settings: Settings
    centers: Floats  # (clusters, columns), in the user's units
    scales: Floats | None = None
    projection: Floats | None = None
    projected_centers: Floats | None = None  # what labels rows when there is a projection

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the settings and of every array's shape and bits."""
        return self.digests({}, 1)[0].hex()

    def digests(self, variants: Mapping[str, Floats], count: int) -> list[bytes]:
        """The fingerprints of `count` models like this one, each with its own of some arrays."""
        settings = {key: value for key, value in self.settings.covered.items() if value is not None}
        opening = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        parts = []
        for name in ARRAY_FIELDS:
            if (array := getattr(self, name)) is not None:
                title = np.frombuffer(json.dumps([name, *array.shape]).encode(), np.uint8)
                values = np.ascontiguousarray(variants.get(name, array), "<f8")
                for part in (title[None], values.reshape(-1, array.size).view(np.uint8)):
                    parts.append(np.broadcast_to(part, (count, part.shape[1])))
        found = []
        for record in np.ascontiguousarray(np.hstack(parts)):
            digest = opening.copy()
            digest.update(record.data)
            found.append(digest.digest())
        return found

    @property
    def n_numbers(self) -> int:
        """How many the fingerprint covers."""
        return sum(np.size(getattr(self, name)) for name in ARRAY_FIELDS)

    @cached_property
    def space(self) -> Space:
        return Space(self.settings.box, self.scales, self.projection)

    @cached_property
    def points(self) -> Floats:
        """The centres in the space where distance is measured."""
        if self.projected_centers is not None:
            return self.projected_centers
        return self.space.apply(self.centers)

    def nearest(self, rows: Floats) -> tuple[Labels, Floats]:
        """Each row's cluster, and its squared distance to that cluster's centre."""
        labels, squared = nearest(self._placed(rows), self.points)
        _require_measurable(rows, squared)
        return labels, squared

    def label(self, rows: Floats) -> Labels:
        return self.nearest(rows)[0]

    def label_unchecked(self, rows: Floats) -> Labels:
        """Like `label`, but a row too far away to measure gets an arbitrary cluster."""
        return nearest(self.space.apply(rows), self.points)[0]

    def distances(self, rows: Floats) -> Floats:
        """Distances of shape (rows, clusters)."""
        squared = pairwise(self._placed(rows), self.points)
        _require_measurable(rows, squared)
        return np.asarray(np.sqrt(squared))

    def reordered(self, order: Ints) -> "Model":
        """This model with its cluster `order[j]` renamed to j."""
        projected = None if self.projected_centers is None else self.projected_centers[order]
        return replace(self, centers=self.centers[order], projected_centers=projected)

    def with_centers_of(self, other: "Model") -> "Model":
        """The centres of a model with the same settings, in this one's space."""
        projected = None if self.projection is None else self.space.apply(other.centers)
        return replace(self, centers=other.centers, projected_centers=projected)

    def _placed(self, rows: Floats) -> Floats:
        if self.space.box is not None:
            require_finite(rows)  # clipping would hide an infinity
        return self.space.apply(rows)


def _require_measurable(rows: Floats, squared: Floats) -> None:
    """A bad value shows in its row's distance, which saves a pass over the rows."""
    if not np.isfinite(squared).all():
        require_finite(rows)
        raise InputError(f"A value of size {np.abs(rows).max():.3g} is too large to square.")
