"""A program written against a release keeps working: the public surface only grows."""

import dataclasses
import inspect
import json
import re
from importlib import import_module

import numpy as np
import pandas as pd
from click.testing import CliRunner

from samecluster import ReplicableKMeans
from samecluster.cli import app
from tests.frozen.recording import pinned

RELEASES = ["1.0.0", "1.1.0", "1.2.0", "2.0.0"]
MODULES = ["", ".stats", ".coreset", ".plots", ".tables"]
RUNS = [
    "fit same.csv -k 3 -o model.json",
    "fit moved.csv --like model.json -o other.json",
    "show model.json",
    "predict model.json same.csv",
    "predict model.json same.csv -o labelled.csv",
    "compare model.json model.json",
    "compare model.json other.json same.csv",
    "verify model.json same.csv",
    "verify model.json moved.csv",
    "verify model.json few.csv",
    "refresh model.json moved.csv -o new.json",
    "refresh model.json few.csv -o new.json",
    "audit same.csv -k 3 --trials 2",
    "plan same.csv -k 3 --seeds 1 --sweep 2:2 --rho 0.9",
    "fit mixed.csv -k 3 --categorical auto --transform x=asinh --scale std -o mixed.json",
    "name mixed.json a b c",
    "profile mixed.json mixed.csv",
    "export mixed.json --sql sqlite",
    "claim model.json -o claim.json",
    "confirm claim.json same.csv -o confirmed.json",
    "confirm claim.json moved.csv --effort 0.05",
    "confirm claim.json few.csv --effort 0.05",
    "certify model.json same.csv --draws 2",
    "fit same.csv -k 3 --method steady -o steady.json",
    "fit moved.csv -k 3 --init steady.json",
    "audit same.csv -k 3 --method steady --trials 2",
    "plan same.csv -k 3 --method steady --seeds 1 --sweep 2:2",
    "name steady.json --order size -o ordered.json",
    "predict steady.json same.csv --distances",
    "refresh steady.json moved.csv -k auto --force -o grown.json",
    "claim model.json --summary -o summary.json",
    "confirm summary.json same.csv",
    "summarize same.csv -o same.json",
    "summarize moved.csv -o moved.json",
    "fit same.json moved.json -k 3 -o pooled.json",
    "profile pooled.json same.json moved.json",
    "demo -k 1",
    "selftest",
    "fit absent.csv -k 3",
    "show same.csv",
]
# Breaks, each with its upgrade step in the changelog.
CHANGED = re.compile(r"Replicable\w+\((method = 'direct'|rho = 0.1)\)")
# These hold stage or setting names that depend on the data.
OPEN_MAPPINGS = {"stages", "trace", "different_settings"}


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        position = f" at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        is_plain = isinstance(each.default, int | float | str | tuple | None)
        yield f"{name}({each.name}{position}{f' = {each.default!r}' if is_plain else ''})"


def described(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    elif inspect.isclass(value):
        public = (base for base in value.__mro__[1:] if issubclass(base, BaseException))
        yield from (f"{name} is a {base.__name__}" for base in public)
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{part.name}" for part in dataclasses.fields(value))
        if name.startswith("Replicable") or value.__name__ == "ReadOptions":
            yield from parameters(name, value)
        for member, inner in inspect.getmembers(value, inspect.isroutine):
            if member[0] != "_" and str(getattr(inner, "__module__", "")).startswith("samecluster"):
                yield from parameters(f"{name}.{member}", inner)


def python_names():
    for suffix in MODULES:
        module = import_module(f"samecluster{suffix}")
        for name in module.__all__:
            yield from described(f"{suffix}.{name}".lstrip("."), getattr(module, name))
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    fitted = ReplicableKMeans(2, method="coreset", rho=1).fit(frame)
    yield from (f"fitted.{name}" for name in dir(fitted) if name[0] != "_" and name[-1] == "_")


def flags():
    for name, command in app.commands.items():
        for option in command.params:
            for flag in [*option.opts, *option.secondary_opts]:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {each}" for each in getattr(option.type, "choices", ()))


def keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in OPEN_MAPPINGS:
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def command_results():
    """Runs in the current folder."""
    rng = np.random.default_rng(0)
    rows = 10 * np.eye(3, 2)[rng.integers(3, size=1500)] + rng.normal(size=(1500, 2))
    for name, table in {"same": rows, "moved": rows + 2, "few": rows[:10]}.items():
        pd.DataFrame(table, columns=["x", "y"]).to_csv(f"{name}.csv", index=False)
    pd.read_csv("same.csv").assign(kind=["a", "b"] * 750).to_csv("mixed.csv", index=False)
    for line in RUNS:
        result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
        yield line, sorted({f"exit {result.exit_code}", *keys(json.loads(result.stdout or "{}"))})


def surface():
    return {"python": sorted(python_names()), "flags": sorted(flags()), **dict(command_results())}


def test_nothing_public_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = surface()
    lost = {
        (release, part): {
            name for name in set(names) - set(found[part]) if not CHANGED.fullmatch(name)
        }
        for release in RELEASES
        for part, names in pinned(f"surface-{release}").items()
    }
    assert {part: names for part, names in lost.items() if names} == {}
