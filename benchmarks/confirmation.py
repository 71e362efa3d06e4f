"""How often a second sample confirms the first one's claim, and how often it wrongly does."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context

import numpy as np
from scipy.optimize import brentq
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from benchmarks.cases import CASES, MAIN, Case
from benchmarks.replication import measured_rows
from benchmarks.reporting import print_header, print_row, rate_with_interval
from samecluster import ReplicableKMeans, confirm
from samecluster.arrays import Floats
from samecluster.diagnostics.confirmation.candidates import Candidates
from samecluster.diagnostics.confirmation.search import objection, report_here
from samecluster.exact.distances import nearest
from samecluster.model.settings import Options
from samecluster.sources.arrays import ArraySource

FIRST_SEED = 20_000  # the search was tuned on seeds below 1,000
EIGHT = list(MAIN)[:8]


@dataclass(frozen=True)
class Outcome:
    verdict: str
    is_plain: bool
    cost: float
    seconds: float
    fits: float  # the search's time, over that of the first site's fit
    forecast: float


@cache
def ordinary(name: str) -> KMeans:
    case = CASES[name]
    with threadpool_limits(1):
        return KMeans(case.k, n_init=10, random_state=0).fit(measured_rows(case))


def shift_for(name: str, added: float, seed: int) -> Floats:
    """A move in a random direction that adds this share to the cost of the best centres."""
    rows, centers = CASES[name].rows[::10], ordinary(name).cluster_centers_
    direction = np.random.default_rng([seed, 2]).normal(size=rows.shape[1])
    base = nearest(rows, centers)[1].mean()
    direction *= np.sqrt(base) / np.linalg.norm(direction)
    length = brentq(
        lambda t: nearest(rows + t * direction, centers)[1].mean() / base - 1 - added, 0, 9
    )
    return length * direction


def two_samples(case: Case, size: str, seed: int) -> list[tuple[Floats, Floats | None]]:
    if size == "halves":
        halves = np.array_split(np.random.default_rng(seed).permutation(case.rows), 2)
        return [(half, None) for half in halves]
    n = case.n // 10 if size == "tenth" else int(size)
    return [case.sample(n, seed, site) for site in (0, 1)]


def is_refused_anyway(model: ReplicableKMeans, rows: Floats, counts: Floats | None) -> bool:
    """If a model would be refused once found, a long search cannot change the confirmation rate."""
    claim, options = model.claim(), Options(n_jobs=1, estimate_rho=False)
    listing = Candidates(ArraySource(rows, counts, 1), claim.settings, options, claim.n_rows, 0.0)
    return objection(*report_here(listing, model.fitted_model_.model), claim, rank=2) is not None


def one_pair(name: str, arguments: argparse.Namespace, seed: int) -> Outcome:
    case = CASES[name]
    (ours, our_counts), (theirs, their_counts) = two_samples(case, arguments.size, seed)
    if arguments.shift:
        theirs = theirs + shift_for(name, arguments.shift, seed)
    estimator = ReplicableKMeans(
        case.k, random_state=seed, protocol=arguments.protocol, rho=1, n_jobs=1, **case.parameters
    )
    with threadpool_limits(1):
        before = time.process_time()
        model = estimator.fit(ours, sample_weight=our_counts).rounded()
        start = time.process_time()
        effort = arguments.effort
        if arguments.shift and is_refused_anyway(model, theirs, their_counts):
            effort = 0.0
        found = confirm(model.claim(), theirs, their_counts, effort=effort, n_jobs=1)
        seconds = time.process_time() - start
    units = case.rows.std(axis=0) if case.parameters.get("scale") else 1.0
    errors = (case.rows - model.cluster_centers_[model.predict(case.rows)]) / units
    cost = float(np.square(errors).sum())
    fits = seconds / (start - before)
    return Outcome(found.verdict, found.rank == 1, cost, seconds, fits, model.confirmation_rate_)


def print_line(name: str, outcomes: list[Outcome], costs: list[float], is_shifted: bool) -> None:
    verdicts, count = [each.verdict for each in outcomes], len(outcomes)
    seconds = [each.seconds for each in outcomes]
    print_row(
        [
            *(name, count, f"{np.mean([each.is_plain for each in outcomes]):.0%}"),
            rate_with_interval(verdicts.count("confirmed"), count),
            *(
                # A search that was cut short cannot tell these two apart.
                "" if is_shifted else f"{verdicts.count(v) / count:.1%}"
                for v in ("not confirmed", "too few rows to tell")
            ),
            *(f"{np.mean(costs):.3f}", f"{np.mean([each.forecast for each in outcomes]):.0%}"),
            f"{np.median(seconds):.2f} / {max(seconds):.0f}",
            f"{np.median([each.fits for each in outcomes]):.1f}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=EIGHT)
    parser.add_argument("--size", default="5000", help="a number of rows, tenth or halves")
    parser.add_argument("--shift", type=float, default=0.0, help="the share of cost that it adds")
    parser.add_argument("--protocol", type=int)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.pairs)
    print_header(
        "Case", "Pairs", "Plain match", "Confirmed", "Not confirmed", "Too few", "Cost",
        "Forecast", "Seconds, median / most", "Median, in fits",
    )  # fmt: skip
    everything, costs = [], []
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for name in arguments.cases:
            outcomes = list(pool.map(partial(one_pair, name, arguments), seeds))
            everything += outcomes
            costs += [each.cost / ordinary(name).inertia_ for each in outcomes]
            print_line(name, outcomes, costs[-len(outcomes) :], bool(arguments.shift))
    if len(arguments.cases) > 1:
        print_line("all", everything, costs, bool(arguments.shift))


if __name__ == "__main__":
    main()
