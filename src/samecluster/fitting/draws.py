"""Fit from sample access. The draws are made once, and never held in memory together."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.fitting.coreset.bound import Schedule, proved_schedule
from samecluster.fitting.coreset.cuts import cell_middles, slice_indices
from samecluster.fitting.coreset.oracle import require_usable_oracle
from samecluster.fitting.fit import fit_source
from samecluster.fitting.preparation.prepare import random_projection
from samecluster.fitting.results import Fit
from samecluster.model.parameters import real_number, whole_number
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.sources.arrays import ArraySource
from samecluster.sources.base import Chunk, Source
from samecluster.sources.sampler import Draw, as_rows, draw_chunks, probe, require_affordable

# Draws are counted by finest cell when a table of them has at most 2 to this power entries.
_MAX_TABLE_DEPTH = 22


def _fixed_space(settings: Settings, n_columns: int) -> Space:
    """The space as far as the settings decide it: all but the scales of scale="std"."""
    scales = np.array(settings.scale) if isinstance(settings.scale, tuple) else None
    return Space(settings.box, scales, random_projection(settings, n_columns))


def required_schedule(settings: Settings, n_columns: int) -> Schedule:
    """The schedule of these settings, or an error that says what the proof needs."""
    settings = settings.for_columns(n_columns)
    schedule = proved_schedule(settings, _fixed_space(settings, n_columns))
    if schedule is None:
        raise InputError(
            "Only a fit with method='coreset', rounding='grid' and bounds of some width has a "
            "proved bound, and not with scale='std' or k-centers. Set those, or pass n_samples "
            "to fit_sampler to draw a fixed number."
        )
    return schedule


def _counted(chunks: Iterable[Chunk], schedule: Schedule, space: Space) -> tuple[Floats, Floats]:
    """The middles of the finest cells that the draws fall in, and the count in each."""
    cuts, slices = schedule.cuts, schedule.slices[schedule.deepest]
    sizes: Ints = slices.astype(np.int64)
    strides = np.cumprod(sizes) // sizes
    table = np.zeros(1 << schedule.deepest)
    for rows, counts, _ in chunks:
        keys = slice_indices(cuts, slices, space.apply(rows)).astype(np.int64) @ strides
        np.add.at(table, keys, 1.0 if counts is None else counts)
    keys = np.flatnonzero(table)
    indices = (keys[:, None] // strides % sizes).astype(np.float64)
    return space.undo(cell_middles(cuts, slices, indices)), table[keys]


@contextmanager
def _spooled(chunks: Iterable[Chunk], n_columns: int, n_jobs: int | None) -> Iterator[Source]:
    with tempfile.TemporaryFile() as spool:
        for chunk in chunks:
            spool.write(np.column_stack([chunk.rows, chunk.weights_or_ones]).data)
        spool.flush()
        table = np.memmap(spool, np.float64, "r").reshape(-1, n_columns + 1)
        yield ArraySource(table[:, :-1], table[:, -1], n_jobs)


def fit_draws(
    draw: Draw, settings: Settings, options: Options, n_samples: int | None, max_samples: float
) -> Fit:
    """Fit to `n_samples` draws, or by default to as many as the proved bound needs for rho."""
    require_usable_oracle(settings, options.oracle)
    max_samples = real_number("max_samples", max_samples, "above 0", lambda count: count > 0)
    n_columns = as_rows(probe(draw)).shape[1]
    settings = settings.for_columns(n_columns)
    if n_samples is None:
        n_samples = required_schedule(settings, n_columns).rows_for(options.rho)
    require_affordable(
        whole_number("n_samples", n_samples, settings.n_clusters),
        max_samples,
        "Raise rho, epsilon or max_samples, give opt, or tighten the bounds.",
    )
    chunks = draw_chunks(draw, n_samples, n_columns)
    options = replace(options, weight_kind="counts")
    space = _fixed_space(settings, n_columns)
    schedule = proved_schedule(settings, space)
    if schedule is not None and space.projection is None and schedule.deepest <= _MAX_TABLE_DEPTH:
        cells = ArraySource(*_counted(chunks, schedule, space), options.n_jobs)
        fit = fit_source(cells, settings, options)
    else:
        with _spooled(chunks, n_columns, options.n_jobs) as source:
            fit = fit_source(source, settings, options)
    return replace(fit, sample=replace(fit.sample, n_rows=int(n_samples)))
