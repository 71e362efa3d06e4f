"""Check the rows, learn what the settings ask for, and place the rows in the resulting space."""

from dataclasses import replace

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.exact.linalg import orthonormal_rows
from samecluster.exact.randomness import SharedRandom
from samecluster.exact.sparse import unit_rows
from samecluster.fitting.constants.direct import DIRECT
from samecluster.fitting.preparation.blanks import count_empty_rows, rows_that_count, survey_known
from samecluster.fitting.preparation.learning import Moments, learn_encoding
from samecluster.fitting.preparation.prepared import Prepared
from samecluster.fitting.preparation.scales import rounded_early, standard_scales
from samecluster.model.placing import measured_in, seen_in
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.model.sufficing import regime_of
from samecluster.passes.counts import are_counted_by_weight, count_rows, counted
from samecluster.passes.extents import survey_any
from samecluster.passes.survey import MAX_MAGNITUDE, Survey, require_squarable, with_whole_weights
from samecluster.passes.tally import Data
from samecluster.sources.base import Source


def random_projection(settings: Settings, width: int) -> Floats | None:
    """The shared Johnson–Lindenstrauss map, scaled to keep squared distances on average."""
    if (components := settings.components(width)) is None:
        return None
    basis = orthonormal_rows(
        SharedRandom(settings.seed).at("projection").normal((components, width))
    )
    return np.asarray(basis * np.sqrt(width / components))


def _encoded(source: Source, settings: Settings, options: Options, space: Space | None) -> Prepared:
    """The rows clipped and encoded, with exact fills unless a `space` gives them."""
    n_columns, encoding, misses, raw = source.n_columns, None, 0.0, None
    blanks = settings.allows_blanks
    if settings.encoding(n_columns) is not None:
        facts, raw = measured_in(
            source, Space(settings.box), n_columns, blanks, finds_blanks=blanks
        )
        if space is None:
            rows = facts.effective_rows(options.weight_kind)
            counts = None
            if settings.terms.hides_rows:
                rows_counted = counted(source, options.weight_kind)
                counts = seen_in(rows_counted, Space(settings.box), n_columns, blanks)
            encoding, misses = learn_encoding(raw, facts, settings, rows, counts)
    first = Space(settings.box, encoding=encoding if space is None else space.encoding)
    width = n_columns if first.encoding is None else len(first.encoding.sources)
    n_dimensions = settings.components(width) or width
    values = seen_in(source, first, width, blanks)
    facts = (survey_known if settings.skips_blanks else survey_any)(values, settings.n_clusters + 1)
    data = Data(with_whole_weights(values, facts), facts.low, facts.high)
    size = float(facts.weight)
    if settings.terms.hides_rows and not are_counted_by_weight(facts, options.weight_kind):
        size = float(count_rows(source, options.weight_kind)[0])
    prepared = Prepared(source, settings, options, facts, first, raw or data, data, data, misses)
    regime = regime_of(settings, options, size, n_dimensions, len(facts.distinct))
    return replace(prepared, size=size, regime=regime)


def require_enough_rows(facts: Survey, k: int) -> None:
    if facts.copies < k:
        counting = "" if facts.copies == facts.n_rows else ", counting weights as copies"
        raise InputError(
            f"n_clusters={k} is more than the number of rows{counting}: "
            f"n_samples={facts.copies:.0f}."
        )


def _is_rounded_jointly(prepared: Prepared) -> bool:
    """Only the tree code can take scales and fills along, and only if rows are not mixed."""
    settings, width = prepared.settings, len(prepared.data.low)
    is_mixed = settings.is_spherical or settings.components(width) is not None
    is_searched = len(prepared.facts.distinct) > settings.n_clusters
    is_small = settings.n_clusters * width <= DIRECT.max_tree_size
    return settings.steps.rounding == "centers" and is_searched and is_small and not is_mixed


def _scaled(prepared: Prepared) -> Prepared:
    """Encoded rows with scales in their space, rounded now unless the centres take them along."""
    settings, layout, space = prepared.settings, prepared.layout, prepared.space
    if isinstance(settings.scale, tuple):
        space = replace(space, scales=np.array(settings.scale)[layout.sources])
    if settings.scale != "std" and not settings.fills_blanks:
        return replace(prepared, space=space)
    if settings.steps.scales == "ladder":
        scales, risk = standard_scales(prepared.data, SharedRandom(settings.seed).at("scale"))
        risk /= float(np.sqrt(prepared.effective_rows))
        return replace(prepared, space=replace(space, scales=scales), scale_risk=risk)
    moments = Moments.of(prepared.data, settings.skips_blanks)
    if settings.scale == "std":
        space = replace(space, scales=np.where(layout.is_numeric, moments.deviations, 1.0))
    prepared = replace(prepared, space=space)
    if prepared.regime == "unrounded":
        return prepared
    if _is_rounded_jointly(prepared):
        return replace(prepared, moments=moments)
    space, misses = rounded_early(prepared, moments)
    risk = prepared.scale_risk + misses
    if settings.fills_blanks:
        prepared = _encoded(prepared.source, settings, prepared.options, space)
    return replace(prepared, space=space, scale_risk=risk)


def _in_space(prepared: Prepared, space: Space) -> Prepared:
    """Encoded rows, carried on into the rest of `space`."""
    facts, data, width = prepared.facts, prepared.data, len(prepared.data.low)
    if space.is_spherical:
        limit = prepared.settings.n_clusters + 1
        try:
            facts, data = measured_in(prepared.source, space, width, space.allows_blanks, limit)
        except InputError:
            raise InputError("Every row is zero, so none has a direction for cosine.") from None
        facts.distinct = space.scaling.undo(facts.distinct)
    elif not space.scaling.is_plain:
        box = space.scaling.apply(np.array([data.low, data.high]))
        data = Data(seen_in(data.source, space.scaling, width), *box)
        require_squarable(data.low, data.high)
    unprojected = data
    if space.projection is not None:
        projected = seen_in(data.source, Space(projection=space.projection), len(space.projection))
        extents = survey_any(projected)
        data = Data(projected, extents.low, extents.high)
    return replace(prepared, facts=facts, space=space, data=data, unprojected=unprojected)


def _around_start(prepared: Prepared) -> Prepared:
    """Let a wholly blank column span the start's values, so that skipping it leaves them be."""
    is_blank = (prepared.clipped.low > prepared.clipped.high)[prepared.layout.sources]
    if not (prepared.settings.skips_blanks and prepared.settings.init and is_blank.any()):
        return prepared
    start = start_points(prepared)
    low = np.where(is_blank, start.min(axis=0), prepared.data.low)
    high = np.where(is_blank, start.max(axis=0), prepared.data.high)
    return replace(prepared, data=Data(prepared.data.source, low, high))


def prepare(
    source: Source,
    settings: Settings,
    options: Options,
    space: Space | None = None,
    *,
    is_to_fit: bool = True,
) -> Prepared:
    """Survey `source`. Passing the `space` of an earlier model keeps all that it learnt.

    With missing="skip", the prepared rows hold NaN, and their boxes hold their known values.
    """
    settings = settings.for_columns(source.n_columns)
    n_empty_rows = count_empty_rows(source, settings) if is_to_fit else 0
    prepared = _encoded(rows_that_count(source, settings), settings, options, space)
    if is_to_fit:
        require_enough_rows(prepared.facts, prepared.settings.n_clusters)
    if space is None:
        prepared = _scaled(prepared)
        space = replace(
            prepared.space,
            is_spherical=settings.is_spherical,
            projection=random_projection(settings, len(prepared.data.low)),
            stretches=settings.stretches(prepared.layout),
        )
    prepared = _around_start(_in_space(prepared, replace(space, codes=None)))
    return replace(prepared, source=source, n_empty_rows=n_empty_rows)


def start_points(prepared: Prepared) -> Floats:
    """The centres of `Options.start`, as points of the prepared's space."""
    start = prepared.options.start
    if start is None:
        raise InputError("This model began at given centres. Give init the same ones to fit again.")
    shape = len(start), len(prepared.layout.sources)
    if start.shape != shape or not np.isfinite(start).all():
        raise InputError(
            f"init must be finite centres of shape {shape}, with a number for each numeric column "
            f"and each category; got shape {start.shape}."
        )
    points = prepared.space.place(start)
    if np.abs(points).max() > MAX_MAGNITUDE:
        raise InputError("init holds a value that is too large to square.")
    return np.asarray(unit_rows(points)) if prepared.space.is_spherical else points
