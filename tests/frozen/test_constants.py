"""Every number written in frozen code is pinned, even one that only rare data would show."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

import samecluster
from samecluster.protocols import TERMS
from tests.frozen.recording import pinned

ROOT = Path(samecluster.__file__).parent
FROZEN = [
    "exact/**/*.py",
    "passes/*.py",
    "model/blank_codes.py",
    "model/categories.py",
    "model/distance.py",
    "model/encoding.py",
    "model/placing.py",
    "model/space.py",
    "protocols/v*/**/*.py",
    "protocols/sampling.py",
]
# Definitions whose name has changed since they were pinned.
RENAMED = {
    "_taper": "taper",
    "_TO_UNIT": "TO_UNIT",
    "_MAX_HALVINGS": "MAX_HALVINGS",
    "_MAX_STEPS": "MAX_STEPS",
    "_rate": "miss_rate",
    "_literal_fit": "literal_fit",
    "_finish": "finish",
    "_polish": "polish",
    "_shared_steps": "shared_steps",
    "aims": "targets",
    "_UNIT": "UNIT",
    "_origin_and_reach": "origin_and_reach",
    "_solve_on_cells": "rounded",
    "_solve": "solve",
    "fit": "literal_fit",
    "_scales": "scales_for",
    "_encoded": "encoded",
    "_placed": "placed",
    "_risk": "wide_risk",
    "blur": "coarseness",
    "blur_trigger": "coarseness_trigger",
    "spread": "typical_square",
    "spreads": "typical_squares",
    "trusted_spread": "trusted_square",
}
# Pinned along with their files, but they decide no bit of any model: they only refuse input.
FREE = {"PROTOCOLS", "require_finite", "require_usable_weights"}
# A later protocol's file holds the names that it added, or added definitions to, in full.
PINS = {
    name: versions for p in TERMS for name, versions in pinned(f"protocol-{p}-constants").items()
}


def numbers_in(node):
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return [node.value]
    return [number for child in ast.iter_child_nodes(node) for number in numbers_in(child)]


def definitions(body):
    """Each function, method, field and module constant, with the numbers that it holds."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from definitions(node.body)
        elif numbers := numbers_in(node):
            target = getattr(node, "targets", [getattr(node, "target", node)])[0]
            yield getattr(node, "name", None) or ast.unparse(target), numbers


def frozen_sources():
    """All but what only scores, estimates or lists, whose last bits may vary."""
    return {
        path: path.read_text("utf-8")
        for glob in FROZEN
        for path in sorted(ROOT.glob(glob))
        if path.name not in ("targets.py", "cost.py", "groups.py", "estimates.py", "suspects.py")
    }


def written_numbers(sources):
    found = defaultdict(list)
    for source in sources:
        for name, numbers in definitions(ast.parse(source).body):
            found[name].append(numbers)
    return found


def changed(found, pins=PINS):
    """The pinned definitions that no longer hold their numbers. New ones may be added."""
    return [
        name
        for name, versions in pins.items()
        for numbers in versions
        if name not in FREE
        and (found.get(name, []) + found.get(RENAMED.get(name), [])).count(numbers)
        < versions.count(numbers)
    ]


def test_no_constant_has_changed():
    assert changed(written_numbers(frozen_sources().values())) == []


def test_a_change_to_any_pinned_number_is_noticed():
    found = written_numbers(frozen_sources().values())
    for name, versions in PINS.items():
        for key in {name, RENAMED.get(name, name)} & found.keys():
            for numbers in (each for each in found[key] if each in versions):
                for place, number in enumerate(numbers):
                    numbers[place] = number * 1.25 + 1
                    assert changed(found, {name: versions}), (name, number)
                    numbers[place] = number


@pytest.mark.parametrize(
    ("name", "value"),
    [("_SQUEEZE", "6.0"), ("WIDE_MOVE", "0.45"), ("_SPLIT_REACH", "0.05"), ("START_DEPTH", "0.45")],
)
def test_a_changed_source_is_noticed(name, value):
    sources = (
        text.replace(f"{name} = {value}", f"{name} = 7.5") for text in frozen_sources().values()
    )
    assert changed(written_numbers(sources)) == [name]
