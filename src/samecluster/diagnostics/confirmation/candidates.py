"""List the models that another sample of this population could have given, likeliest first.

The list is made from these rows, the settings and the other sample's size. It never sees the
fingerprint that is sought in it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle

import numpy as np

from samecluster.arrays import Words
from samecluster.diagnostics.confirmation.beams import Beam, own_beams, pooled_beams
from samecluster.diagnostics.resampling.gathering import gather_pool, streamed_resample
from samecluster.diagnostics.resampling.pool import Pool
from samecluster.errors import InputError
from samecluster.fitting.fit import unreported_fits
from samecluster.fitting.results import RoundingTarget, Shortlist, UnreportedFit
from samecluster.model.placing import readable
from samecluster.model.replicable import Model
from samecluster.model.settings import Options, Settings
from samecluster.sources.base import Source

# Work is counted, not timed, so that the list is the same everywhere. A unit is about 1 µs.
_WORK = 16e6  # at an effort of 1
_TARGET_WORK = 1000
_BEAM_WORK = 4000
_LEAST_REFITS = 8  # at an effort of 1, however large the data
_FIRST_PATHS = 8192
_REFIT_PATHS = 2048
_FIRST_TIE_MARGIN = 6.0
_REFIT_TIE_MARGIN = 2.0
_FIRST_ROUND = 6  # refits
_LONGEST_ROUND = 24
_LEAST_WEIGHT = 0.3  # a refit's lighter targets only add to the pool
_POOLED_GROWTH = 2.0  # of the work on beams around all targets so far, from round to round
_MODE_RADII = (1.5, 0.8)  # in turn: wide modes learn the noise's shape, narrow ones keep outliers
_MOST_POOLED = 2000  # targets; finding their modes takes time as the square of this
_SETTLED = 60  # once this many refits in a row were already listed, more would add little
_HOPELESS = 40  # likewise if none of this many was, and there is no target to search around


def _fit_work(rows: float, n_columns: int, k: int) -> float:
    return 4000 * k + (0.012 * min(rows, 12_000) * k + 0.05 * rows) * (n_columns + 4)


def _node_work(size: int) -> float:
    return 0.03 + 0.0003 * size


def _hash_work(n_numbers: int) -> float:
    return 1.0 + 0.025 * n_numbers


def _prefixes(digests: list[bytes]) -> Words:
    """The first eight bytes of each fingerprint."""
    return np.frombuffer(b"".join(digests), "<u8")[::4].copy()


@dataclass
class Candidates:
    """Iterate over it for shortlists and their fingerprints. It keeps count as it goes."""

    source: Source
    settings: Settings
    options: Options
    other_rows: float
    effort: float
    progress: Callable[[float], None] | None = None
    other_groups: int | None = None
    n_refits: int = 0
    # For each refit: was its model on the list before its round began?
    already_listed: list[bool] = field(default_factory=list)
    _work: float = 0.0
    _listed: list[Words] = field(default_factory=list)
    _targets: list[RoundingTarget] = field(default_factory=list)

    @cached_property
    def _own_fits(self) -> Iterator[UnreportedFit]:
        return unreported_fits(self.source, self.settings, self.options, _FIRST_TIE_MARGIN)

    @cached_property
    def own(self) -> UnreportedFit:
        """The plain fit to these rows."""
        return next(self._own_fits)

    @cached_property
    def pool(self) -> Pool:
        source = readable(self.source, self.own.model.space)
        return gather_pool(source, self.options, self.settings.allows_blanks)

    @property
    def resample_share(self) -> float:
        """A resample of this share of the rows is as far from them as the other sample is."""
        by_rows = self.other_rows / (self.other_rows + self.pool.source_rows)
        if self.other_groups is None:
            return by_rows
        # The noise may lie within subjects or between them, so allow for the greater.
        own_groups = self.pool.source_groups or self.pool.source_rows
        return min(by_rows, self.other_groups / (self.other_groups + own_groups))

    @cached_property
    def _refit_work(self) -> float:
        rows = self.pool.source_draws * (self.resample_share if self._is_pooled else 1.0)
        rows = min(rows, len(self.pool)) if self._is_pooled else rows
        return _fit_work(rows, self.source.n_columns, self.settings.n_clusters)

    @property
    def _is_pooled(self) -> bool:
        pool = self.pool
        is_small = 10 * self.resample_share * pool.source_draws < pool.draws
        return pool.is_complete or is_small or pool.groups is not None

    @property
    def _budget(self) -> float:
        return self.effort * max(_WORK, 2 * _LEAST_REFITS * self._refit_work)

    def resample(self, key: int) -> Source:
        pool = self.pool
        if not self._is_pooled:
            return streamed_resample(self.source, pool.are_counts, self.resample_share, key)
        draws = max(round(self.resample_share * pool.source_draws), self.settings.n_clusters)
        counts = pool.resampled_counts(draws, np.random.default_rng(key))
        return pool.with_counts(counts).source(self.options.n_jobs)

    def _hashed(self, shortlist: Shortlist) -> tuple[Shortlist, list[bytes]]:
        digests = shortlist.first.digests(shortlist.variants, len(shortlist))
        self._listed.append(_prefixes(digests))
        self._work += len(digests) * _hash_work(shortlist.first.n_numbers)
        return shortlist, digests

    def _searched(self, beams: Iterable[Beam]) -> Iterator[tuple[Shortlist, list[bytes]]]:
        for beam in beams:
            if self._work >= self._budget and self.n_refits:
                return
            yield from map(self._hashed, beam.shortlists())
            self._work += _BEAM_WORK + beam.walk.n_nodes * _node_work(len(self._targets[0].values))
            self._report_progress()

    def _refit(self, models: list[Model]) -> Iterator[tuple[Shortlist, list[bytes]]]:
        self.n_refits += 1
        self._work += self._refit_work
        try:
            *_, found = unreported_fits(
                self.resample(self.n_refits), self.settings, self.options, _REFIT_TIE_MARGIN
            )
        except InputError:  # a resample of very few rows may be unfit to cluster
            return
        models.append(found.model)
        self._targets += found.targets
        self._work += _TARGET_WORK * len(found.targets)
        yield self._hashed(Shortlist(found.model))
        yield from self._searched(own_beams(found.targets, _REFIT_PATHS, _LEAST_WEIGHT))

    @property
    def coverage(self) -> float:
        """The share of the later refits whose model was already listed. The list grew after."""
        later = self.already_listed[len(self.already_listed) // 2 :]
        return sum(later) / (len(later) + 0.25)  # two or three hits prove little

    def _report_progress(self) -> None:
        if self.progress is not None:
            self.progress(self._work and min(self._work / self._budget, 1.0))

    def _is_over(self) -> bool:
        settled = len(self.already_listed) >= _SETTLED and all(self.already_listed[-_SETTLED:])
        hopeless = len(self.already_listed) >= _HOPELESS and not (
            any(self.already_listed) or self._targets
        )
        return self._work >= self._budget or (self.effort <= 1 and (settled or hopeless))

    def __iter__(self) -> Iterator[tuple[Shortlist, list[bytes]]]:
        self._report_progress()
        yield self._hashed(Shortlist(self.own.model))
        self._targets += next(self._own_fits, self.own).targets
        yield from self._searched(own_beams(self._targets, _FIRST_PATHS, 0.05))
        count = _FIRST_ROUND
        pooled = 0.0
        radii = cycle(_MODE_RADII)
        while not self._is_over():
            before = len(self._listed)
            started = self._work
            models: list[Model] = []
            for _ in range(count):
                yield from self._refit(models)
                self._report_progress()
                if self._work >= self._budget:
                    break
            if models:
                wanted = _prefixes([bytes.fromhex(model.fingerprint) for model in models])
                seen = [part[np.isin(part, wanted)] for part in self._listed[:before]]
                self.already_listed += np.isin(wanted, np.concatenate(seen)).tolist()
            if self._targets and self._work < self._budget:
                pooled = max(_POOLED_GROWTH * pooled, self._work - started)
                size = len(self._targets[0].values)
                spare = min(pooled, self._budget - self._work)
                paths = 2 * spare / (size * _node_work(size) + _hash_work(size))  # half are pruned
                yield from self._searched(
                    pooled_beams(self._targets[-_MOST_POOLED:], paths, next(radii))
                )
            count = min(2 * count, _LONGEST_ROUND)
