"""A category that is typed in two ways is never split in silence."""

import warnings

import pytest

from samecluster import DataWarning, ReplicableKMeans
from samecluster.inputs.lookalikes import lookalikes
from tests.mixed import PREPARED, customers

TABLE = customers(300, 0)


@pytest.mark.parametrize("typed", ["Plus", "plus.", "ｐｌｕｓ"])
def test_a_fit_names_both_spellings(typed, command, tmp_path):
    table = TABLE.copy()
    table.loc[3, "plan"] = typed
    with pytest.warns(DataWarning, match=f"column 'plan'.*'{typed}'.*different categories"):
        ReplicableKMeans(3, **PREPARED).fit(table)
    table.to_csv(tmp_path / "a.csv", index=False)
    result = command(
        "fit", tmp_path / "a.csv", "-k", 3, "--categorical", "auto", "--missing", "drop"
    )
    assert repr(typed) in result.stderr


def test_new_rows_are_held_against_the_model_spelling():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        model = ReplicableKMeans(3, **PREPARED).fit(TABLE)
        model.predict(TABLE.assign(plan="unseen"))
    with pytest.warns(DataWarning, match="'basic' and 'BASIC'"):
        model.predict(TABLE.assign(plan=TABLE.plan.str.upper()))


@pytest.mark.parametrize(
    "texts",
    [["A+", "A-", "A"], [" a", "a"], ["TRUE", "true"], ["NA", "", "n/a", "N/A"], ["3", "3.0"]],
)
def test_other_pairs_pass(texts):
    assert lookalikes(texts) is None


def test_a_model_that_tells_two_apart_is_taken_at_its_word():
    assert lookalikes(["mW", "MW"], {"mW", "MW"}) is None
