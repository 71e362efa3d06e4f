"""The manual's code runs, its links lead somewhere, and it covers the interface."""

import re
import shlex
from pathlib import Path

import click
import pytest

import samecluster
from samecluster.cli import app

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("[de]*/*.md")]}
WALKTHROUGH = ROOT / "docs/getting-started.md"


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(text):
    lines = "".join(blocks(text, "sh")).splitlines()
    found = (re.search(r"(?:^|\| )samecluster (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize(
    "page",
    sorted(page for page in PAGES if blocks(PAGES[page], "python") and page != WALKTHROUGH),
    ids=lambda page: page.name,
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(PAGES[page], "python"):
        exec(compile(block, page.name, "exec"), names)
    assert "samecluster" in str([getattr(value, "__module__", value) for value in names.values()])


def test_every_documented_command_parses():
    documented = [arguments for text in PAGES.values() for arguments in commands(text)]
    assert len(documented) > 10
    for name, *arguments in documented:
        app.commands[name].make_context(name, arguments)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            anchors = [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings
            ]
            assert not anchor or anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_the_files_named_for_contributors_exist():
    text = PAGES[ROOT / "docs/architecture.md"] + PAGES[ROOT / "CONTRIBUTING.md"]
    named = set(re.findall(r"`((?:[a-z0-9_]+/)+\w+\.py)`", text))
    assert len(named) > 15
    homes = ROOT, ROOT / "src/samecluster"
    assert not [name for name in named if not any((home / name).exists() for home in homes)]


def test_the_reference_covers_the_interface():
    api = PAGES[ROOT / "docs/api.md"]
    estimators = [samecluster.ReplicableClustering(), samecluster.ReplicableKCenters()]
    names = {name for estimator in estimators for name in estimator.get_params()}
    attributes = re.findall(r"^ *(\w+_) : ", samecluster.ReplicableKMeans.__doc__, re.MULTILINE)
    assert "same_id_" in attributes
    names |= set(attributes) - {"fitted_model_"}  # which is internal
    assert not [
        name for name in names | set(samecluster.__all__) - {"__version__"} if f"`{name}" not in api
    ]

    usage = PAGES[ROOT / "docs/command-line.md"] + PAGES[ROOT / "docs/files.md"]
    options = [
        p for each in app.commands.values() for p in each.params if isinstance(p, click.Option)
    ]
    assert not [flag for option in options for flag in option.opts if f"`{flag}" not in usage]
