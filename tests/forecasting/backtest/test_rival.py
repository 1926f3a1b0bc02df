import io
from functools import partial

import pandas as pd
import pytest

import cabcast
from tests.support.panels import simulate_panel

FRAME = simulate_panel()
THEIRS = FRAME.assign(forecast=FRAME["y"] + 3).drop(columns="y")

validate = partial(cabcast.validate, start="2024-03-01", horizons=[1, 7], model="gp")


def test_missing_rows_are_counted_and_left_out_for_both(caplog):
    whole = validate(FRAME).forecasts.query("unique_id != 'c'")
    result = validate(FRAME, against=THEIRS.query("unique_id != 'c'"))
    errors = (whole["forecast"] - whole["actual"]).abs().groupby(whole["horizon"]).mean()
    assert list(result.scores["mae"]) == pytest.approx(list(errors))
    assert list(result.scores["other_mae"]) == [3, 3]
    assert result.scores["other_wape_pct"][0] == pytest.approx(300 / whole["actual"].mean())
    assert list(result.scores["other_missing"]) == [10, 10]
    assert "lacks 10 of the 30 rows" in caplog.text
    assert set(result.forecasts["other"] - result.forecasts["actual"]) == {3}


def test_each_horizon_may_have_its_own_forecasts():
    both = [THEIRS.assign(horizon=n, forecast=FRAME["y"] + n) for n in (7, 1)]
    assert list(validate(FRAME, against=pd.concat(both)).scores["other_mae"]) == [1, 7]


def test_a_spreadsheet_is_scored_as_it_was_saved(cli):
    cabcast.ingest("store", FRAME)
    sheet = THEIRS.assign(ds=THEIRS["ds"].dt.strftime("%d.%m.%Y"), forecast=FRAME["y"] + 0.5)
    sheet = sheet.assign(unique_id=sheet["unique_id"].str.upper())
    sheet.set_axis(["Zone", "Date", "Forecast"], axis=1).to_csv("my.csv", sep=";", decimal=",")
    asked = ("validate", "--store", "store", "--from", "2024-03-01", "--model", "gp")
    printed = cli(*asked, "--horizon", "7", "--against", "my.csv").stdout
    assert pd.read_csv(io.StringIO(printed))["other_mae"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (THEIRS[:20], "no forecast for the days and zones that are scored"),
        (pd.concat([THEIRS, THEIRS.assign(forecast=1)]), "several forecasts for"),
        (THEIRS.drop(columns="unique_id"), "column of zones"),
        (THEIRS.rename(columns={"forecast": "A"}).assign(B=1), "no one evident column"),
    ],
)
def test_refusals(theirs, message):
    with pytest.raises(cabcast.CabcastError, match=message):
        validate(FRAME, against=theirs)
