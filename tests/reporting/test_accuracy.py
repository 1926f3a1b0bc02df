import re
import shutil

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.reporting.wording import say_error
from tests.support import track_records as fleet
from tests.support.histories import simulate_history
from tests.support.reports import QUICK, read_constant, read_prose, tabulate, write_report

BEHIND = "have done worse than seasonal naive"


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    store = fleet.start_fleet(cabcast.Store(tmp_path_factory.mktemp("fleet")))
    cabcast.validate(store, start=fleet.day(56), model="gp")
    return store.root.path


@pytest.fixture
def store(validated, tmp_path):
    return cabcast.Store(shutil.copytree(validated, tmp_path / "store"))


def test_the_scores_are_the_validations(town):
    _, validation, path = town
    day, week = validation.scores.itertuples()
    cells = [day.wape_pct, day.naive_wape_pct, week.wape_pct, week.naive_wape_pct]
    assert " ".join(f"{cell:.1f}%" for cell in cells) in read_prose(path)
    charted, rows = read_constant(path, "ACCURACY"), validation.forecasts.query("horizon == 7")
    by_day = rows.groupby("date")[["actual", "mean"]].sum()
    assert charted["actual"]["city"] == by_day["actual"].tolist()
    np.testing.assert_allclose(charted["forecasts"][1]["city"], by_day["mean"], atol=0.5)
    assert charted["forecasts"][1]["zones"][1] == rows.query("zone == 2")["forecast"].tolist()


def test_each_group_and_round_has_its_scores_on_the_validation_days(town):
    _, validation, path = town
    for key, table in {"group": validation.groups, "round": validation.by_round}.items():
        prose = read_prose(path, f'id="{key}s"')
        assert len(table) == 2 * {"group": 10, "round": 2}[key]
        for row in table.to_dict("records"):
            assert f" {row[key]} {say_error(row['mae'])} {row['mape_pct']:.1f}% " in prose


def test_scores_of_demand_that_was_replaced_are_not_shown(store, tmp_path):
    cabcast.ingest(store, fleet.simulate_counts(0, fleet.KNOWN, 3), service="fleet", replace=True)
    path = write_report(store, tmp_path)
    assert "The last test is out of date" in read_prose(path)
    assert "WAPE" not in read_prose(path)
    assert read_constant(path, "ACCURACY") is None


def test_the_weeks_forecast_enters_the_track_record_which_then_leads(store, tmp_path):
    issued = read_constant(write_report(store, tmp_path), "ZONES")
    fleet.add_days(store, 70, 77)
    actual = fleet.simulate_counts(70, 77).pivot(index="zone", columns="date")
    errors = actual.loc[issued["ids"]].to_numpy() - issued["days"]["forecast"]
    wape = np.abs(errors).sum() / actual.to_numpy().sum()

    path = write_report(store, tmp_path)
    assert read_prose(path, 'id="accuracy"').startswith(
        "How far to trust it In the forecasts that were issued for 14 to 20 March 2022, "
        f"a zone's daily forecast was off by {wape:.1%}."
    )
    assert "A test ran from 28 February to 13 March 2022" in read_prose(path)
    assert BEHIND not in read_prose(path)


@pytest.mark.parametrize(("days", "must_train"), [(3, False), (14, True)])
def test_a_record_behind_seasonal_naive_is_said_at_the_top(store, tmp_path, days, must_train):
    fleet.issue_badly(store, 70, 70 + days)
    top = read_prose(write_report(store, tmp_path)).partition("About ")[0]
    assert BEHIND in top
    mae = re.search(rf"last {days} days scored, they were ([\d.]+) pickups off", top)[1]
    assert float(mae) == pytest.approx(pd.Series(fleet.MEANS).mean(), rel=0.1)
    assert ("cabcast train" in top) == must_train


def test_a_test_of_another_kind_of_model_is_said_to_be(store, tmp_path):
    assert "That test was of" not in read_prose(write_report(store, tmp_path))
    cabcast.train(store, model="network", **QUICK)
    prose = read_prose(write_report(store, tmp_path))
    assert "That test was of a gp model, and this week's forecast is by a network model" in prose
    assert "validate --from 2022-02-28 --model network" in prose


def test_old_scores_are_shown_with_their_dates_and_raise_no_alarm(store, tmp_path):
    fleet.issue_badly(store, 70, 77)
    fleet.add_days(store, 77, 200)
    prose = read_prose(write_report(store, tmp_path))
    assert "issued for 14 to 20 March 2022" in prose
    assert "No newer forecast has been scored" in prose
    assert BEHIND not in prose


def test_the_band_is_scored_in_all_zones_like_the_columns_beside_it(tmp_path):
    history = simulate_history(days=77, sizes=[300] + [2] * 19)
    counts, store = tabulate(history), tmp_path / "store"
    is_late = counts["time"] >= history.days[70]
    cabcast.ingest(store, counts[~is_late])
    cabcast.train(store, model="gp")
    issued = cabcast.forecast(store)
    cabcast.ingest(store, counts[is_late])
    held = pd.Series(history.daily[70:].ravel()).between(issued["lo80"], issued["hi80"])
    prose = read_prose(write_report(store, tmp_path), 'id="issued"')
    assert f" {held.mean():.1%} 1 day " in prose
    assert cabcast.scores(store)["all_cover80_pct"].mean() == pytest.approx(100 * held.mean())
