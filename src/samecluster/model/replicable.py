"""The replicable state: what two sites agree on, and all that labelling a row needs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samecluster.arrays import Floats, Ints, Labels, Matrix, is_sparse
from samecluster.errors import InputError
from samecluster.exact.sparse import canonical
from samecluster.model.categories import OTHER
from samecluster.model.distance import Distance
from samecluster.model.encoding import Encoding
from samecluster.model.settings import Settings
from samecluster.model.space import Space
from samecluster.sources.checks import require_finite

ARRAY_FIELDS = ("centers", "scales", "projection", "projected_centers", "fills", "vocabulary")
_OUT_OF_REACH = 2.0**30  # times the extent of the centres


@dataclass(frozen=True, eq=False)
class Model:
    """Settings and centres. Methods take raw rows: float32, float64 or sparse."""

    settings: Settings
    centers: Floats  # (clusters, columns), in the user's units
    scales: Floats | None = None
    projection: Floats | None = None
    projected_centers: Floats | None = None  # what labels rows when there is a projection
    fills: Floats | None = None
    vocabulary: Floats | None = None
    skips_rounding: bool = False  # set where the method would have rounded with more rows
    closed: tuple[int, ...] = ()  # retired ids whose rows now belong to other clusters

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the settings and of every array's shape and bits."""
        return self.digests({}, 1)[0].hex()

    def digests(self, variants: Mapping[str, Floats], count: int) -> list[bytes]:
        """The fingerprints of `count` models like this one, each with its own of some arrays."""
        settings = {key: value for key, value in self.settings.covered.items() if value is not None}
        settings |= {"closed": self.closed} if self.closed else {}
        opening = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        parts = []
        for name in self._covered_arrays:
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
    def is_rounded(self) -> bool:
        """Whether the centres were rounded, so that another sample can give the same bits."""
        can_round = self.settings.steps.rounding is not None and self.settings.epsilon > 0
        return can_round and not self.skips_rounding

    @property
    def has_unprojected_centers(self) -> bool:
        """Whether the centres are means of a projection's labels, and play no part in labelling."""
        return self.projection is not None and self.settings.steps.unprojects

    @property
    def _covered_arrays(self) -> tuple[str, ...]:
        return ARRAY_FIELDS[1:] if self.has_unprojected_centers else ARRAY_FIELDS

    @cached_property
    def centers_fingerprint(self) -> str:
        """The fingerprint, extended to any unprojected centres."""
        if not self.has_unprojected_centers:
            return self.fingerprint
        centers = np.ascontiguousarray(self.centers, "<f8").tobytes()
        return hashlib.sha256(self.fingerprint.encode() + centers).hexdigest()

    @property
    def n_columns(self) -> int:
        """The width of a raw row."""
        indicators = 0 if self.vocabulary is None else np.sum(self.vocabulary[:, 1] != OTHER)
        return int(self.centers.shape[1] - indicators)

    @property
    def n_numbers(self) -> int:
        """How many the fingerprint covers."""
        return sum(np.size(getattr(self, name)) for name in self._covered_arrays)

    @cached_property
    def space(self) -> Space:
        settings = self.settings
        encoding = settings.encoding(self.n_columns, self.vocabulary, self.fills)
        return Space(
            settings.box,
            self.scales,
            self.projection,
            encoding,
            settings.is_spherical,
            settings.stretches(encoding or Encoding(self.n_columns)),
            settings.blank_codes,
        )

    @cached_property
    def layout(self) -> Encoding:
        """Which column, and which category, each number of a centre stands for."""
        return self.space.encoding or Encoding(self.n_columns)

    @cached_property
    def points(self) -> Floats:
        """The centres in the space where distance is measured. A closed one is out of reach."""
        points = self.projected_centers
        points = self.space.place(self.centers) if points is None else points
        if not self.closed:
            return points
        beyond = points.max(axis=0) + _OUT_OF_REACH * (np.ptp(points, axis=0).max() or 1)
        return np.where(np.isin(np.arange(len(points)), self.closed)[:, None], beyond, points)

    @cached_property
    def distance(self) -> Distance:
        """Measures rows that are already in the space. The methods below take raw ones."""
        first = next(j for j in range(len(self.centers) + 1) if j not in self.closed)
        return Distance(self.space, self.points, first)

    def in_space(self, rows: Matrix) -> Matrix:
        """Raw rows in the model's space, with any bad value refused that the space could hide."""
        if self.space.hides_bad_values:
            require_finite(rows, self.space.allows_blanks)
        return self.space.apply(rows)

    def nearest(self, rows: Matrix) -> tuple[Labels, Floats]:
        """Each row's cluster, and its squared distance to that cluster's centre."""
        labels, squared = self.distance.nearest(self.in_space(canonical(rows)))
        self._require_measurable(rows, squared)
        return labels, squared

    def label(self, rows: Matrix) -> Labels:
        labels, squared = self.distance.roughly_nearest(self.in_space(rows))
        self._require_measurable(rows, squared)
        return labels

    def label_unchecked(self, rows: Matrix) -> Labels:
        """Like `label`, but a row that it would refuse gets an arbitrary cluster."""
        return self.distance.roughly_nearest(self.space.apply(rows, checked=False))[0]

    def distances(self, rows: Matrix) -> Floats:
        """Distances of shape (rows, clusters)."""
        squared = self.distance.to_all(self.in_space(canonical(rows)))
        self._require_measurable(rows, squared)
        return np.asarray(np.sqrt(squared))

    def reordered(self, order: Ints) -> "Model":
        """This model with its cluster `order[j]` renamed to j."""
        projected = None if self.projected_centers is None else self.projected_centers[order]
        closed = tuple(np.flatnonzero(np.isin(order, self.closed)).tolist())
        return replace(
            self, centers=self.centers[order], projected_centers=projected, closed=closed
        )

    def in_layout(self, other: "Model", values: Floats, columns: Ints | None = None) -> Floats:
        """Numbers laid out like the centres of `other`, in the layout of this model's.

        `columns` says where each of its columns is here. A category that is unknown here counts
        as "other".
        """
        ours, theirs = self.layout, other.layout
        sources = theirs.sources if columns is None else columns[theirs.sources]
        places = np.searchsorted(ours.sources, sources, side="right") - 1
        known = {(int(c), code): i for i, (c, code) in enumerate(ours.outputs[~ours.is_numeric])}
        indicators = np.flatnonzero(~ours.is_numeric)
        for i in np.flatnonzero(~theirs.is_numeric):
            if (key := (int(sources[i]), theirs.outputs[i, 1])) in known:
                places[i] = indicators[known[key]]
        out = np.zeros((len(values), len(ours.sources)))
        np.add.at(out.T, places, values.T)
        return out

    def with_centers_of(self, other: "Model") -> "Model":
        """The centres of a model with the same settings, in this one's space."""
        centers = self.in_layout(other, other.centers)
        projected = None if self.projection is None else self.space.place(centers)
        return replace(self, centers=centers, projected_centers=projected, closed=other.closed)

    def _require_measurable(self, rows: Matrix, squared: Floats) -> None:
        """A bad value shows in its row's distance, which saves a pass over the rows."""
        if not np.isfinite(squared).all():
            require_finite(rows, self.space.allows_blanks)
            largest = np.nanmax(np.abs(rows.data if is_sparse(rows) else rows))
            raise InputError(f"A value of size {largest:.3g} is too large to square.")
