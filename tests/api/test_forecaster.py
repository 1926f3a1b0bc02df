import pickle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.forecasting.intraday.model import IntradayModel
from cabcast.forecasting.model import Model
from tests.support.panels import find_levels, simulate_panel

FRAME = simulate_panel()
QUICK = {"workers": 1, "rounds": 1}
SAVED = Path(__file__).parent / "simulated_format_1.model"


@pytest.fixture(scope="module")
def model():
    return cabcast.fit(FRAME, holidays="US-NY", **QUICK)


@pytest.fixture
def forbid_training(monkeypatch):
    def forbid():
        monkeypatch.delattr(Model, "fit")
        monkeypatch.delattr(IntradayModel, "fit")

    return forbid


def test_forecast_is_fit_and_then_predict(model):
    expected = cabcast.forecast(FRAME, holidays="US-NY", days=9, quantiles=0.9, **QUICK)
    pd.testing.assert_frame_equal(model.predict(days=9, quantiles=0.9), expected, check_exact=True)


def test_a_loaded_model_answers_as_the_fitted_one(model, tmp_path, forbid_training):
    model.save(tmp_path / "taxi.model")
    forbid_training()
    loaded = cabcast.load(tmp_path / "taxi.model")
    assert [file.name for file in tmp_path.iterdir()] == ["taxi.model"]
    pd.testing.assert_frame_equal(loaded.predict(), model.predict(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.explain(), model.explain(), check_exact=True)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(loaded)).predict(), model.predict())


def test_a_model_of_the_first_format_still_loads():
    week = cabcast.load(SAVED).predict(days=1)
    assert find_levels(week) == {"a": 100, "b": 200}
    assert week["ds"].min() == pd.Timestamp("2024-02-05 13:00", tz="Europe/Lisbon")


def test_newer_data_moves_the_forecast_with_no_training(model, forbid_training):
    newer = simulate_panel(("a", "b", "c", "new"), 100)
    newer.loc[newer["ds"] > "2024-03-10", "y"] *= 2
    forbid_training()
    week = model.predict(newer)
    assert week["ds"].min() == pd.Timestamp("2024-04-10")
    means = week.groupby("unique_id")["mean"].mean()
    assert list(means) == pytest.approx([200, 400, 600, 800], rel=0.1)
    assert find_levels(model.predict()) == {"a": 100, "b": 200, "c": 300}


def test_a_newer_frame_may_hold_only_the_latest_days(model):
    latest = simulate_panel(steps=3, start="2024-03-11")
    expected = model.predict(pd.concat([FRAME, latest]))
    pd.testing.assert_frame_equal(model.predict(latest), expected)


def test_a_saved_model_follows_an_unfinished_day_with_no_training(tmp_path, forbid_training):
    hours = simulate_panel(("a", "b"), 24 * 36 + 13, "h")
    cabcast.fit(hours[hours["ds"] < "2024-02-05"], model="gp").save(tmp_path / "hours.model")
    forbid_training()
    table = cabcast.load(tmp_path / "hours.model").predict(hours, days=1)
    assert table["ds"].min() == pd.Timestamp("2024-02-06 13:00")


def test_the_frames_own_names_come_back():
    frame = FRAME.set_axis(["Zone ID", "Day", "rides"], axis=1)
    table = cabcast.fit(frame, model="gp").predict(days=1)
    assert list(table)[:3] == ["Day", "Zone ID", "forecast"]
    assert len(cabcast.plot(table).layout.annotations) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "is damaged"),
        (lambda content: content.replace(b" 1 ", b" 2 ", 1), "format 2.*Upgrade cabcast"),
        (lambda content: pickle.dumps("model"), "is no saved model"),
        (lambda content: b"", "is no saved model"),
    ],
)
def test_another_file_is_refused(tmp_path, damage, message):
    (tmp_path / "other").write_bytes(damage(SAVED.read_bytes()))
    with pytest.raises(CabcastError, match=message):
        cabcast.load(tmp_path / "other")


def test_no_series_changes_how_another_is_read(model):
    ends_early = FRAME.query("unique_id != 'c' or ds < '2024-03-08'")
    quiet = FRAME[:70].assign(unique_id="quiet", y=np.arange(70) % 3 + 1)
    assert find_levels(model.predict(pd.concat([ends_early, quiet])))["c"] == 300


def test_a_covariate_beside_the_counts_reaches_a_store_too(tmp_path):
    frame = simulate_panel(("a",), 77).assign(promo=lambda rows: rows["ds"].dt.day % 5 == 0)
    frame["y"] = (frame["y"] + 60 * frame["promo"]).where(frame["ds"] < "2024-03-11")
    frame.assign(revenue=12 * frame["y"]).to_csv(tmp_path / "counts.csv", index=False)
    receipts = cabcast.ingest(tmp_path / "store", tmp_path / "counts.csv")
    assert [(r.kind, r.left_out) for r in receipts][-1] == ("counts", ("revenue",))
    cabcast.train(tmp_path / "store", model="gp")
    stored = cabcast.forecast(tmp_path / "store", start="2024-03-11")
    assert list(stored["mean"]) == list(cabcast.forecast(frame, model="gp")["mean"])
    assert stored["mean"][4] == pytest.approx(160, abs=8)
    cabcast.remove(tmp_path / "store", "counts.csv")
    assert cabcast.status(tmp_path / "store").side_tables == []


def test_whatever_offers_arrows_stream_is_a_table(tmp_path, model):
    class Cursor:
        def __arrow_c_stream__(self, requested_schema=None):
            return duckdb.from_df(FRAME).__arrow_c_stream__(requested_schema)

    cabcast.ingest(tmp_path, Cursor())
    assert cabcast.demand(tmp_path)["pickups"].sum() == FRAME["y"].sum()
    assert list(model.predict(duckdb.from_df(FRAME))["mean"]) == list(model.predict()["mean"])


def test_a_nowcast_knows_the_series_of_a_frame():
    frame = simulate_panel(("a", "b"), 24 * 35 + 13, "h")
    table = cabcast.nowcast(frame)
    assert list(table["ds"].dt.hour) == [13, 14, 15, 16] * 2
    assert find_levels(table) == {"a": 100, "b": 200}
    one = cabcast.nowcast(frame[frame["ds"] > "2024-02-01"], in_zone="b")
    assert one.table["forecast"].iloc[0] == pytest.approx(200, rel=0.1)
