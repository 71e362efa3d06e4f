"""The year of flights runs, and what the page tells of it is true."""

import re

import pandas as pd

from samecluster import load
from tests.test_docs import PAGES, WALKTHROUGH, blocks, commands


def test_the_story_runs_as_told(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    said = {}
    for block in re.findall(r"^```.*?^```", PAGES[WALKTHROUGH], re.DOTALL | re.MULTILINE):
        exec("".join(blocks(block, "python")), names)
        for arguments in commands(block):
            result = command(*arguments)
            assert result.exit_code == (arguments[0] == "verify"), result.output
            said[" ".join(arguments[:3])] = result.stdout

    assert all("Kept the model" in said[f"refresh model.json 0{month}.csv"] for month in (2, 3, 4))
    assert 1 / 7 < pd.read_csv("may.csv")["far"].mean() < 1 / 5
    assert re.search("Added +4 .*\nRetired +none", said["refresh model.json 05.csv"])
    assert blocks(PAGES[WALKTHROUGH], "text")[0].strip() in said["verify model.json 09.csv"]
    model = load("model.json")
    december = pd.read_csv("12.csv").assign(name=model.predict_names)
    segments = december.groupby("name")[["distance", "hour"]].median()
    assert segments.index[segments.distance > 1900].tolist() == ["west coast"]
    assert segments.index[segments.distance > 1200].tolist() == ["long", "west coast"]
    assert segments.index[segments.distance < 500].tolist() == ["short"]
    assert segments.hour["medium, early"] < 10 < 15 < segments.hour["medium, late"]
