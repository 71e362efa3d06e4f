"""Imports point one way: a module may use its own layer and the ones listed after it."""

import ast
import re
from collections import Counter
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import get_args

import samecluster
from samecluster.model.protocols import PROTOCOLS, Steps

ROOT = Path(samecluster.__file__).parent
LAYERS = [
    "__main__", "cli", "$", "plots", "reports", "diagnostics", "coreset", "estimators",
    r"fitting\.(draws|inspection|from_rows)", r"pooling\.(sites|summarize)", r"fitting\.fit",
    r"fitting\.report", "fitting",
    "stats", "inputs|pooling",
    "tables", "model", "passes", "sources", "disclosure", "exact", "atomic",
    "overwriting", "arrays", "numerals", "limits", "errors", "version",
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
    return next(place for place, pattern in enumerate(LAYERS) if re.match(pattern, name))


def test_the_check_sees_every_form_of_import():
    source = (
        "import samecluster.cli.data\ndef f():\n from samecluster import limits, load\nimport os"
    )
    assert sorted(modules_used(source)) == ["", "cli.data", "limits"]


def test_imports_point_one_way():
    assert [pair for pair in IMPORTS if layer(pair[1]) < layer(pair[0])] == []


def test_no_package_hides_a_module_behind_another_value():
    """`import samecluster.fitting.fit as f` looks each name up in its parent."""
    packages = {name.rpartition(".")[0] for name in SOURCES} - {""}
    for name in sorted(packages | {name for name in SOURCES if name.startswith("fitting")}):
        module = import_module(f"samecluster.{name}")
        assert attrgetter(name)(samecluster) is module


def test_commands_never_import_each_other():
    assert [pair for pair in IMPORTS if all(n.startswith("cli.commands.") for n in pair)] == []


def test_nothing_branches_on_a_protocol_number():
    branch = re.compile(r"\.protocol (==|!=|<|>|<=|>=|in) [\d(\[{]")
    assert branch.search("if settings.protocol >= 2:")
    assert [name for name, source in SOURCES.items() if branch.search(source)] == []


def test_only_the_settings_ask_which_method_made_a_model():
    branch = re.compile(r'\.method (==|!=|in|not in) \(?"(steady|direct|auto)"')
    assert branch.search('if model.settings.method == "steady":')
    assert [name for name, source in SOURCES.items() if branch.search(source)] == ["model.settings"]


def test_no_two_classes_share_a_name():
    names = Counter(re.findall(r"(?m)^class (\w+)", "\n".join(SOURCES.values())))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_every_step_is_picked_by_some_protocol():
    rows = [steps for row in PROTOCOLS.values() for steps in row.methods.values()]
    for name in ("scales", "search"):
        assert {getattr(steps, name) for steps in rows} == set(
            get_args(Steps.__annotations__[name])
        )
