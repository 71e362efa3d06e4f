"""Imports point one way: a module may use its own layer and the ones listed after it."""

import ast
import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import samecluster

ROOT = Path(samecluster.__file__).parent
TERMS = r"protocols(\.terms|\.v\d+\.(terms|constants.*))?$"  # plain data, which settings rest on
LAYERS = [
    "__main__", "$", "cli", "plots", "reports", "diagnostics", "coreset", "estimators",
    r"protocols\.(advice|sampling|inspection)", r"protocols\.fitting", r"protocols\.grouping",
    r"protocols\.v\d", "protocols",
    "stats", "inputs", "tables", "model", TERMS, "passes", "sources", "exact", "atomic", "arrays",
    "numerals", "limits", "errors", "version",
]  # fmt: skip


def name_of(path):
    return ".".join(
        part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__"
    )


SOURCES = {name_of(path): path.read_text("utf-8") for path in ROOT.rglob("*.py")}


def modules_used(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), (
                "imports are absolute, so that they can be checked"
            )
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *inside in (f"{prefix}{name.name}".split(".") for name in node.names):
                if package == "samecluster":
                    yield ".".join(inside if ".".join(inside) in SOURCES else inside[:-1])


IMPORTS = [(name, used) for name, source in SOURCES.items() for used in modules_used(source)]


def layer(name):
    if re.match(TERMS, name):
        return LAYERS.index(TERMS)
    return next(place for place, pattern in enumerate(LAYERS) if re.match(pattern, name))


def protocol(name):
    found = re.match(r"protocols\.v(\d+)", name)
    return int(found[1]) if found else 0


def test_the_check_sees_every_form_of_import():
    source = (
        "import samecluster.cli.data\ndef f():\n from samecluster import limits, load\nimport os"
    )
    assert sorted(modules_used(source)) == ["", "cli.data", "limits"]


def test_imports_point_one_way():
    assert [pair for pair in IMPORTS if layer(pair[1]) < layer(pair[0])] == []


def test_a_protocol_never_imports_a_later_one():
    assert protocol("protocols.v1.fitting") < protocol("protocols.v2")
    assert [pair for pair in IMPORTS if 0 < protocol(pair[0]) < protocol(pair[1])] == []


def test_only_protocols_import_a_protocol():
    outside = [pair for pair in IMPORTS if not pair[0].startswith("protocols")]
    assert [pair for pair in outside if protocol(pair[1])] == []


def test_no_package_hides_a_module_behind_another_value():
    """`import samecluster.protocols.v2.fitting as f` looks each name up in its parent."""
    packages = {name.rpartition(".")[0] for name in SOURCES} - {""}
    for name in sorted(packages | {name for name in SOURCES if name.startswith("protocols")}):
        module = import_module(f"samecluster.{name}")
        assert attrgetter(name)(samecluster) is module


def test_commands_never_import_each_other():
    assert [pair for pair in IMPORTS if all(n.startswith("cli.commands.") for n in pair)] == []


def test_only_protocols_branch_on_a_protocol_number():
    branch = re.compile(r"\.protocol (==|!=|<|>|<=|>=|in) [\d(\[{]")
    assert branch.search("if settings.protocol >= 2:")
    assert [name for name, source in SOURCES.items() if branch.search(source)] == []
