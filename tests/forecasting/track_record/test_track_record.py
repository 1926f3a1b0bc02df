"""What the record keeps, and its scores against answers worked out in SQL."""

import datetime as dt
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

import cabcast
from tests.support.logs import simulate_log
from tests.support.track_records import (
    KNOWN,
    add_days,
    day,
    issue_badly,
    simulate_counts,
    start_fleet,
)

AREAS = pd.DataFrame({"zone": ["north", "south", "=port"], "area": ["Town", "Town", "Sea"]})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return start_fleet(cabcast.Store(tmp_path_factory.mktemp("fleet"))).root.path


@pytest.fixture
def store(trained, tmp_path):
    return cabcast.Store(shutil.copytree(trained, tmp_path / "cabcast-store"))


def read_record(store):
    if not list(store.root.path.glob("track-record/*/*.parquet")):
        return pd.DataFrame()
    return duckdb.sql(f"from '{store.root}/track-record/*/*.parquet' order by all").df()


def test_scores_agree_with_sql_on_the_tables_that_the_user_got(store):
    tables = []
    for first in range(KNOWN, KNOWN + 9, 3):
        tables.append(cabcast.forecast(store).assign(issued=pd.Timestamp(day(first))))
        add_days(store, first, first + 3)
    sql = duckdb.connect()
    sql.register("issued", pd.concat(tables))
    sql.register("counts", simulate_counts(0, KNOWN + 9))
    sql.register("areas", AREAS)
    sql.sql(
        """create view scored as
        select date_diff('day', issued, i.date) + 1 as lead, i.*, area, a.pickups as actual,
            n.pickups as naive
        from issued i join counts a using (date, zone) join areas using (zone)
        join counts n on n.zone = i.zone and n.date = i.date - interval 7 day"""
    )
    expected = sql.sql(
        """select lead, avg(abs(forecast - actual)) mae, avg(abs(naive - actual)) naive_mae,
            100 * avg(abs(forecast - actual) / actual) filter (zone != '=port') mape_pct,
            100 * avg((actual between lo80 and hi80)::int) filter (zone != '=port') cover80_pct,
            count(distinct date) as days
        from scored group by lead order by lead"""
    ).df()
    scores = cabcast.scores(store)
    pd.testing.assert_frame_equal(scores[list(expected)], expected, check_dtype=False)
    validation = cabcast.validate(store, start=day(KNOWN), model="gp")
    assert list(scores) == ["lead", *validation.scores.columns[1:], "days", "all_cover80_pct"]
    expected = sql.sql(
        """select lead, area as zone, avg(abs(error)) mae from (
            select lead, area, date, sum(mean - actual) as error from scored group by all
        ) group by all order by all"""
    ).df()
    by_area = cabcast.scores(store, by=AREAS)
    pd.testing.assert_frame_equal(by_area[list(expected)], expected, check_dtype=False, atol=1e-3)
    assert by_area["cover80_pct"].isna().all()
    assert cabcast.scores(store, by="zone")["cover80_pct"].notna().all()
    assert cabcast.scores(store, start=day(KNOWN + 8))["lead"].tolist() == [3, 6]


@pytest.mark.parametrize(
    "view", [{"in_zone": "north"}, {"total": True}, {"by": AREAS}, {"every": "week", "days": 3}]
)
def test_every_view_keeps_all_zones_days(store, trained, tmp_path, view):
    plain = cabcast.Store(shutil.copytree(trained, tmp_path / "plain"))
    cabcast.forecast(plain)
    cabcast.forecast(store, **view)
    assert len(read_record(store)) == 7 * 3
    assert read_record(store).equals(read_record(plain))


def test_hours_and_rosters_keep_the_days_behind_them_and_other_measures_nothing(tmp_path):
    store, log = cabcast.Store(tmp_path), simulate_log(day(0), day(40), per_day=60)
    cabcast.ingest(store, log.assign(total=20))
    cabcast.train(store, model="gp")
    cabcast.forecast(store, measure="revenue")
    cabcast.roster(store, trip_minutes=9, scenario=pd.DataFrame({"date": [day(41)], "rain_mm": 9}))
    assert read_record(store).empty
    cabcast.forecast(store, every="hour", days=1)
    assert len(read_record(store)) == 3
    cabcast.roster(store, trip_minutes=9, days=2)
    kept = read_record(store).sort_values(["time", "zone"])["forecast"].tolist()
    assert kept == cabcast.forecast(store, days=2)["forecast"].tolist()


def test_a_scenario_and_a_forecast_of_the_past_are_not_kept(store, cli):
    fair = pd.DataFrame({"date": [day(KNOWN)], "event": "Fair", "uplift": "50%"})
    cabcast.forecast(store, scenario=fair)
    assert "not the forecast that was issued then" in cli("forecast", "--start", day(68)).stderr
    assert "no issued forecast to score" in cli("scores", fails=True).stderr
    assert read_record(store).empty
    assert "issued then" not in cli("forecast").stderr


def test_days_that_are_past_are_not_kept_though_their_demand_is_yet_to_come(tmp_path):
    store, today = cabcast.Store(tmp_path), dt.date.today()
    cabcast.ingest(store, simulate_log(today - dt.timedelta(45), today - dt.timedelta(5), 30))
    cabcast.train(store, model="gp")
    cabcast.forecast(store, start=today - dt.timedelta(5))
    assert sorted(set(read_record(store)["lead"])) == [6, 7]


def test_a_days_last_forecast_stands_and_a_short_one_thins_nothing(store):
    cabcast.forecast(store, days=30)
    cabcast.train(store, model="gp", until=day(60))
    for _ in range(2):
        cabcast.forecast(store, days=2)
    models = read_record(store).groupby("lead")["model"].agg(list)
    assert models.tolist() == [[2] * 3] * 2 + [[1] * 3] * 28
    assert len(list(store.root.path.glob("track-record/**/*.parquet"))) == 2  # March and April


def test_naive_stays_as_it_was_known_when_the_past_is_corrected(store):
    cabcast.forecast(store)
    add_days(store, KNOWN, KNOWN + 7)
    before = cabcast.scores(store)
    cabcast.ingest(store, simulate_counts(KNOWN - 7, KNOWN, 2), service="fleet", replace=True)
    kept = before.filter(regex="^(?!median_)")
    assert cabcast.scores(store)[kept.columns].equals(kept)


def test_the_check_fails_while_the_current_model_is_behind_naive(store, cli):
    def list_problems():
        return cabcast.status(store, today=day(KNOWN + 14)).problems

    issue_badly(store, KNOWN, KNOWN + 13)
    assert list_problems() == []
    issue_badly(store, KNOWN + 13, KNOWN + 14)
    assert "model 1 lost on 14 of the 14 days" in list_problems()[0]
    assert "behind seasonal naive" in cli("status", "--check", fails=True).stderr
    cabcast.train(store, model="gp")
    assert list_problems() == []
    old, new = cabcast.models(store).to_dict("records")
    assert old["mape_pct"] > 90
    assert old["held_out_mae"] < old["mae"] / 5
    assert old["scored_on"] == f"issued for {day(KNOWN)} to {day(KNOWN + 13)}"
    assert (new["scored_on"], new["mae"]) == ("held-out days", new["held_out_mae"])


def test_the_record_does_not_make_plain_status_load_pandas(store):
    issue_badly(store, KNOWN, KNOWN + 14)
    command = [sys.executable, "-X", "importtime", "-m", "cabcast", "--store", str(store.root)]
    done = subprocess.run([*command, "status"], capture_output=True, text=True, check=True)
    assert "pyarrow" in done.stderr
    assert "pandas.core" not in done.stderr


def test_a_sound_model_passes_the_check(store):
    cabcast.forecast(store, days=21)
    add_days(store, KNOWN, KNOWN + 21)
    assert cabcast.status(store, today=day(KNOWN + 21)).problems == []
