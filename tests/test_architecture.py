"""Imports point one way: a module may use its own layer and the ones listed after it."""

import ast
from pathlib import Path

import samecluster

ROOT = Path(samecluster.__file__).parent
LAYERS = [
    "__main__",
    "__init__",
    "cli",
    "plots",
    "diagnostics",
    "coreset",
    "estimators",
    "methods",
    "stats",
    "tables",
    "model",
    "sources",
    "rounding",
    "randomness",
    "numerics",
    "atomic",
    "arrays",
    "limits",
    "errors",
    "version",
]


def layers_used(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), (
                "imports are absolute, so that they can be checked"
            )
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *inside in (f"{prefix}{name.name}".split(".") for name in node.names):
                if package == "samecluster":
                    yield inside[0] if inside and inside[0] in LAYERS else "__init__"


def test_the_check_sees_every_form_of_import():
    source = (
        "import samecluster.cli.fit\ndef f():\n from samecluster import limits, load\nimport os"
    )
    assert sorted(layers_used(source)) == ["__init__", "cli", "limits"]


def test_imports_point_one_way():
    upward = [
        f"{path.relative_to(ROOT)} imports {used}"
        for path in ROOT.rglob("*.py")
        for used in layers_used(path.read_text("utf-8"))
        if LAYERS.index(used) < LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
    ]
    assert upward == []
