"""Every number written in frozen code is pinned, even one that only rare data would show."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

import samecluster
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
    "model/protocols.py",
    "fitting/**/*.py",
    "model/sufficing.py",
    "pooling/stand_ins.py",
    "pooling/rows.py",
]
# They only score, estimate, list or refuse, so their last bits may vary.
FREE = {
    "targets.py", "groups.py", "suspects.py", "report", "recording", "given_start.py",
    "inspection.py", "results.py",
}  # fmt: skip
# A later file holds in full each name whose definitions it adds, renames or merges. The pipeline's
# file has those that the protocols came to share; the pinned fits vouch for that step.
FILES = [*(f"protocol-{p}-constants" for p in (1, 2, 3)), "pipeline-constants"]
PINS = {name: versions for file in FILES for name, versions in pinned(file).items()}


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
    return {
        path: path.read_text("utf-8")
        for glob in FROZEN
        for path in sorted(ROOT.glob(glob))
        if path.name == "unprojecting.py" or not {path.name, path.parent.name} & FREE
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
        if found.get(name, []).count(numbers) < versions.count(numbers)
    ]


def test_no_constant_has_changed():
    assert changed(written_numbers(frozen_sources().values())) == []


def test_a_change_to_any_pinned_number_is_noticed():
    found = written_numbers(frozen_sources().values())
    for name, versions in PINS.items():
        for numbers in (each for each in found[name] if each in versions):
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
