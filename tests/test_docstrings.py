"""`help()` is enough to use anything public: its docstring is whole, and its example runs."""

import doctest
import inspect
import re
import sys
import warnings
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from numpydoc.docscrape import get_doc_object
from numpydoc.validate import validate
from sklearn.base import BaseEstimator

import samecluster
from samecluster import coreset, plots, stats, tables

MANUAL = " ".join(page.read_text("utf-8") for page in Path(__file__).parents[1].glob("docs/*.md"))
# numpydoc's checks of content. Those of punctuation and of optional sections are left out.
CHECKS = {
    "GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR03", "PR04", "PR07", "PR10", "RT01", "YD01",
    "EX01",
}  # fmt: skip


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("samecluster")


def records_in(result):
    """The dataclasses that a result's findings hold, at any depth."""
    known = vars(sys.modules[result.__module__])
    for field in fields(result):
        for name in re.findall(r"\w+", str(field.type)) if field.repr else ():
            if is_dataclass(record := known.get(name)) and record is not result:
                yield record
                yield from records_in(record)


def methods_of(kind):
    for owner in filter(is_ours, kind.__mro__):
        for name in vars(owner):
            method = inspect.unwrap(getattr(owner, name)) if name[0] != "_" else None
            if inspect.isroutine(method) and is_ours(method):  # scikit-learn adds some
                yield f"{owner.__name__}.{name}", method


MODULES = samecluster, stats, coreset, plots, tables
EXPORTED = [x for m in MODULES for x in (getattr(m, name) for name in m.__all__) if callable(x)]
RECORDS = {record for x in EXPORTED if is_dataclass(x) for record in records_in(x)} - set(EXPORTED)
METHODS = dict(pair for x in EXPORTED if inspect.isclass(x) for pair in methods_of(x))
PUBLIC = {x.__name__: x for x in [*EXPORTED, *RECORDS]} | METHODS


def attributes_of(kind):
    if is_dataclass(kind):
        return {field.name for field in fields(kind) if field.repr}
    if issubclass(kind, BaseEstimator):
        return {"cluster_centers_", "labels_", "fingerprint_"} | {
            name for name in dir(kind) if re.fullmatch("[a-z].*_", name)
        }
    return set()


def faults_of(thing):
    checks, document = set(CHECKS), get_doc_object(thing, config={"show_class_members": False})
    is_named = re.search(rf"[`.]{thing.__name__}\(", MANUAL)
    if thing in RECORDS or (thing in METHODS.values() and not is_named):
        checks.remove("EX01")  # a record is shown by its result's example
    if inspect.isclass(thing) and not issubclass(thing, BaseEstimator):
        checks -= {"PR01", "PR02", "PR03"}  # users get these, and read their attributes
    faults = [text for code, text in validate(document)["errors"] if code in checks]
    if inspect.isclass(thing):
        entries = [each for each in document["Attributes"] + document["Parameters"] if each.desc]
        described = {name for each in entries for name in each.name.split(", ")}
        faults += [f"{name} is not described" for name in sorted(attributes_of(thing) - described)]
    return faults


def test_the_walk_finds_methods_and_records():
    assert len(PUBLIC) == len([*EXPORTED, *RECORDS, *METHODS]), "two things share a name"
    assert {"Trait", "Result.to_dict", "Claim.load", "mean", "Table.close"} <= set(PUBLIC)


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_the_docstring_is_whole(name):
    assert faults_of(PUBLIC[name]) == []


@pytest.mark.parametrize("name", sorted(x for x in PUBLIC if ">>>" in (PUBLIC[x].__doc__ or "")))
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    with warnings.catch_warnings():
        runner.run(example, out=report.append)
    assert not report, "".join(report)
