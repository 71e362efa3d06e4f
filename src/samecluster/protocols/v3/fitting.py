"""A whole fit under protocol 3: prepare, start, search, round, report."""

from collections.abc import Iterator
from dataclasses import replace

from samecluster.model.replicable import Model
from samecluster.model.sample import SampleReport
from samecluster.model.settings import Options, Settings
from samecluster.model.space import Space
from samecluster.passes.tally import tally
from samecluster.protocols.engine import BareFit, Fit
from samecluster.protocols.v1 import fitting as v1
from samecluster.protocols.v1.preparation import require_enough_rows
from samecluster.protocols.v2 import fitting as v2
from samecluster.protocols.v2.fitting import Found
from samecluster.protocols.v2.preparation import Setup
from samecluster.protocols.v2.reporting import is_wide
from samecluster.protocols.v3.descent import (
    as_completed,
    descend,
    matched_to_start,
    optimum_at,
    rounded_wide,
    skipping_noise,
)
from samecluster.protocols.v3.preparation import placed_start, prepare
from samecluster.protocols.v3.reporting import count_empty_rows, described, tally_around
from samecluster.protocols.v3.skipping import search_skipping
from samecluster.protocols.v3.steady.fitting import steady_fit
from samecluster.sources.base import Source


def _from_start(setup: Setup) -> Found:
    """Cluster j grows from centre j."""
    problem = v2.problem_of(setup)
    start = placed_start(setup)[:, setup.varies]
    descent = descend(setup, problem, start)
    whole = as_completed(problem, descent.centers)
    if is_wide(setup.settings, setup.data):
        return rounded_wide(setup, whole, descent)
    noise = skipping_noise(problem, descent.centers)
    return v2.rounded(setup, whole, optimum_at(whole, start, descent), noise)


def _skipping_blanks(setup: Setup) -> Found:
    problem = v2.problem_of(setup)
    descent, optimum = search_skipping(setup, problem)
    whole = as_completed(problem, descent.centers)
    if optimum is None:
        return rounded_wide(setup, whole, descent)
    optimum = replace(optimum, clusters=tally(whole.data, descent.centers))
    return v2.rounded(setup, whole, optimum, skipping_noise(problem, descent.centers))


def _search_and_round(setup: Setup) -> Found:
    if setup.settings.init == "given":
        return _from_start(setup)
    return _skipping_blanks(setup) if setup.settings.skips_blanks else v2.solve(setup)


def _literal_fit(source: Source, setup: Setup) -> Fit:
    """The centres are the few distinct rows. With a start, each takes a near centre's id."""
    literal = v2.literal_fit(setup, lambda own, model, _: described(source, own, model)[1])
    if setup.settings.init is not None:
        model, sample = described(source, setup, matched_to_start(setup))
        sample = replace(sample, rho=literal.sample.rho, trace=literal.sample.trace, n_iter=1)
        literal = replace(literal, model=model, unrounded=model, sample=sample)
    if setup.settings.method != "steady":
        return literal
    assert literal.risk is not None
    # Every id stays if another sample holds the same rows, and none is counted on if not.
    same_id = round(1 - literal.risk.rho(), 3) if setup.settings.n_clusters > 1 else 1.0
    sample = replace(literal.sample, rho=None, same_id=same_id)
    return replace(literal, sample=sample, risk=None)


def _rounded_fit(source: Source, setup: Setup) -> Fit:
    settings, options, own = setup.settings, setup.options, setup
    found = _search_and_round(setup)
    if setup.moments is not None:  # costs compare only within one space
        own = prepare(source, settings, options, found.model.space)
    square = found.solution.unrounded_square
    if own is not setup or settings.is_spherical:
        ordinary = found.model.with_centers_of(setup.model(found.solution.unrounded))
        square = tally_around(own.data, ordinary.points, settings).typical_square
    return v2.concluded(setup, found, *described(source, own, found.model, square))


def fit(source: Source, settings: Settings, options: Options, space: Space | None = None) -> Fit:
    if v2.is_unchanged(settings):
        return v1.fit(source, settings, options, space)
    v1.require_consistent(settings, options)
    n_empty_rows = count_empty_rows(source, settings)
    setup = prepare(source, settings, options, space)
    require_enough_rows(setup.facts, settings.n_clusters)
    if v2.is_literal(setup):
        found = _literal_fit(source, setup)
    elif settings.method == "steady":
        found = steady_fit(source, setup)
    else:
        found = _rounded_fit(source, setup)
    return replace(found, sample=replace(found.sample, n_empty_rows=n_empty_rows))


def bare_fits(
    source: Source, settings: Settings, options: Options, tie_margin: float
) -> Iterator[BareFit]:
    if v2.is_unchanged(settings):
        yield from v1.bare_fits(source, settings, options, tie_margin)
        return
    options = replace(options, estimate_rho=False)
    setup = prepare(source, settings, options)
    if v2.is_literal(setup):
        model = _literal_fit(source, setup).model
        yield BareFit(model, model)
        return
    yield from _search_and_round(setup).bare_fits(setup, tie_margin)


def adopt(source: Source, model: Model, options: Options) -> tuple[Model, SampleReport]:
    if v2.is_unchanged(model.settings):
        return v1.adopt(source, model, options)
    return described(source, prepare(source, model.settings, options, model.space), model)
