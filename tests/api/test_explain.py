"""Effects of known size are planted in simulated demand, and must come back under their names."""

import io

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.orders import export_orders, set_clock, simulate_rides
from tests.support.panels import simulate_panel

FAIRS = pd.to_datetime(["2024-02-07", "2024-03-14", "2024-04-09", "2024-05-02"])


@pytest.fixture(scope="module")
def model():
    """Series `a` runs at 400. A Friday adds 140, the fair 300 and a promotion a quarter."""
    frame = simulate_panel(("a", "b"), 126).assign(promo=lambda rows: rows["ds"].dt.day % 4 == 0)
    days, is_a = frame["ds"], frame["unique_id"] == "a"
    rate = (400 + 140 * (days.dt.day_name() == "Friday")) * (1 + frame["promo"] / 4)
    rate = np.where(is_a, rate + 300 * days.isin(FAIRS), 200)
    frame["y"] = np.random.default_rng(0).poisson(rate)
    fairs = pd.DataFrame({"name": "Fair", "date": FAIRS, "zone": "a"})
    return cabcast.fit(frame.assign(y=frame["y"].where(days < "2024-04-29")), holidays=fairs)


def test_planted_effects_come_back(model):
    parts = model.explain(in_zone="a").pivot(index="ds", columns="part", values="pickups").fillna(0)
    assert list(parts["level"]) == pytest.approx([420] * 7, rel=0.1)
    by_weekday = parts["weekday"].to_numpy()
    assert by_weekday[4] - np.delete(by_weekday, 4).mean() == pytest.approx(140, abs=25)
    assert list(parts["Fair"]) == pytest.approx([0, 0, 0, 300, 0, 0, 0], rel=0.15)
    assert parts["promo"]["2024-05-04"] - parts["promo"]["2024-05-01"] == pytest.approx(100, abs=20)
    assert parts[["season", "recent"]].abs().max().max() < 20


def test_a_holiday_the_rain_and_a_season_come_back():
    days = pd.date_range("2022-01-01", "2024-07-07")
    rng = np.random.default_rng(0)
    is_wet = np.append(rng.random(len(days) - 7) < 0.2, [0, 1, 0, 0, 0, 0, 0])
    rate = (1000 + 200 * np.cos((days.day_of_year - 185) * 2 * np.pi / 365)) * (1 + 0.2 * is_wet)
    rate *= np.where((days.month == 7) & (days.day == 4), 0.5, 1)
    trips = np.where(days < "2024-07-01", rng.poisson(rate), np.nan)
    frame = pd.DataFrame({"date": days, "trips": trips, "rain_mm": 9 * is_wet, "tmax_c": 20})
    table = cabcast.explain(frame, holidays="US", model="gp")
    parts = table.pivot(index="date", columns="part", values="pickups").fillna(0)
    assert parts["Independence Day"]["2024-07-04"] == pytest.approx(-600, rel=0.25)
    assert parts["weather"].iloc[1] - parts["weather"].iloc[0] == pytest.approx(240, rel=0.2)
    assert parts["season"].iloc[0] == pytest.approx(200, rel=0.3)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch)
        cabcast.configure(store, timezone="Europe/Lisbon")
        cabcast.ingest(store, export_orders(simulate_rides("2024-01-25", "2024-03-20", 200)))
        cabcast.train(store, model="gp")
        yield store


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"total": True, "every": "week"},
        {"every": "hour", "days": 2},
        {"shifts": "06-18,18-06", "total": True},
        {"measure": "revenue", "in_zone": "port"},
    ],
    ids=str,
)
def test_the_parts_add_up_to_the_mean(store, asked):
    table, parts = cabcast.forecast(store, **asked), cabcast.explain(store, **asked)
    keys = list(table.loc[:, :"zone"])
    assert list(parts) == [*keys, "part", "pickups", "name"]
    sums = parts.groupby(keys, sort=False)["pickups"].sum()
    np.testing.assert_allclose(sums, table["mean"], atol=0.011)
    assert ("bookings" in set(parts["part"])) == ("measure" not in asked)


def test_the_command_gives_the_same_table(store, cli):
    printed = pd.read_csv(io.StringIO(cli("explain", "--store", store, "--total").stdout))
    assert list(printed["pickups"]) == list(cabcast.explain(store, total=True)["pickups"])
    jobs = cli("--help").stdout
    assert jobs.index("explain") < jobs.index("Other papers' methods") < jobs.index("drivers")


def test_the_plot_has_a_bar_for_each_part_and_marks_the_mean(model):
    traces = {trace.name: trace for trace in cabcast.plot(model.explain(in_zone="a")).data}
    assert {name for name, trace in traces.items() if trace.type == "bar"} > {"Fair", "weekday"}
    np.testing.assert_allclose(traces["mean"].y, model.predict(in_zone="a")["mean"], atol=0.01)
