"""`moves` and `replay`, on a store."""

import datetime as dt
import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.intraday.registry import load_intraday
from cabcast.ingestion.trip_arrays import read_trips
from cabcast.planning.cabs import CabRows
from cabcast.planning.dispatch import PickupRates, plan_moves
from cabcast.planning.replay import compare_policies, list_nowcasts, play
from cabcast.planning.roads import build_roads
from cabcast.store.catalog import City
from tests.support.towns import line_up


@pytest.fixture(scope="module")
def morning(log):
    return log[log["pickup_time"].between("2024-03-09", "2024-03-09 06:00")]


def test_steps_of_any_length_are_shared_among_ten_minutes():
    rates = PickupRates(900, 900, ("1",), np.array([[3.0], [np.nan], [30]]))
    resampled = rates.resample(line_up(0, 5), 600, 6)
    np.testing.assert_allclose(resampled.T, [[0] * 6, [1, 2, 0, 10, 20, 0]])


def test_cabs_leave_the_port_for_the_town(cli, store, tmp_path):
    (tmp_path / "cabs.csv").write_text("zone,cabs\nQuay,9\natlantis,2\n")
    printed = cli("moves", "cabs.csv", "--store", store)
    moves = pd.read_csv(io.StringIO(printed.stdout))
    assert list(moves) == ["from_zone", "to_zone", "cabs", "minutes", "from_name", "to_name"]
    assert set(moves["from_zone"]) == {"port"}
    assert 3 <= moves["cabs"].sum() <= 9
    assert moves.set_index("to_zone")["minutes"]["south"] == 8
    assert "these moves are for then" in printed.stderr
    assert "their cabs stay: atlantis" in printed.stderr


def test_cabs_about_to_come_free_make_moves_needless(store):
    cabs = pd.DataFrame({"zone": ["port", "south", "north"], "cabs": 40, "free_in_minutes": 5})
    cabs.loc[0, "free_in_minutes"] = 0
    assert cabcast.moves(store, cabs).empty
    assert not cabcast.moves(store, cabs[:1]).empty


def test_cab_ids_go_in_and_come_out(cli, store, tmp_path):
    statuses = ["Clear", "on rank", "POB"] * 6
    cabs = pd.DataFrame({"cab": [f"{n:03}" for n in range(18)], "zone": "port", "status": statuses})
    cabs.to_csv("cabs.csv", index=False)
    options = ("cabs.csv", "--store", store, "--at", "2024-03-09 01:30")
    assert "idle: Clear, on rank. If one does, name it with --idle" in cli("moves", *options).stderr
    printed = cli("moves", *options, "--idle", "Clear", "--idle", "On Rank")
    moves = pd.read_csv(io.StringIO(printed.stdout), dtype={"cab_id": str})
    assert f"At 2024-03-09 01:30, send {len(moves)} of the 12 idle cabs" in printed.stderr
    assert moves["cab_id"].is_unique
    assert set(moves["cab_id"]) <= set(cabs["cab"][cabs["status"] != "POB"])
    counts = pd.DataFrame({"zone": ["port"], "cabs": 12})
    by_zone = cabcast.moves(store, counts, at="2024-03-09T06:30Z").set_index("to_zone")["cabs"]
    assert moves.groupby("to_zone")["cabs"].sum().to_dict() == by_zone.to_dict() != {}


def test_the_nearest_idle_cabs_go():
    roads = replace(line_up(0, 5, 10), centres=np.array([[0, 0], [0.1, 0], [0.2, 0]]))
    east = np.r_[np.nan, 0.051, np.linspace(0.06, 0.14, 60)]
    order = np.random.default_rng(0).permutation(len(east))
    minutes, points = 5.0 * (order == 1), np.c_[east, 0 * east][order]
    cabs = CabRows(np.full(62, "1"), np.ones(62, int), minutes, order.astype(str), points)
    rates = PickupRates(0, 600, roads.zones, np.tile([3, 0, 3], (15, 1)))
    sent = plan_moves(roads, cabs, rates, {}).astype({"cab_id": int}).groupby("to_zone")["cab_id"]
    assert sorted(sent.get_group(0)) == list(range(2, 2 + sent.size()[0]))
    assert sorted(sent.get_group(2)) == list(range(62 - sent.size()[2], 62))


def test_the_plan_is_for_a_whole_minute(store, monkeypatch, tmp_path):
    def plan(**options):
        cabs = pd.DataFrame({"zone": ["port", "north"], "cabs": [9, 2]})
        cabcast.moves(store, cabs, output=tmp_path / "moves.html", **options)
        return (tmp_path / "moves.html").read_text()

    stated = plan(at="2024-03-09 04:07")
    assert "4 hours earlier" in stated
    for second in (0, 59):
        monkeypatch.setattr(City, "now", lambda _, s=second: dt.datetime(2024, 3, 9, 4, 7, s))
        assert plan() == plan(at="4:07") == stated


@pytest.mark.slow
def test_a_plan_for_a_past_time_sees_no_later_trip(store, morning, tmp_path):
    cabs, plans = pd.DataFrame({"zone": ["port"], "cabs": 60}), []
    cabcast.moves(store, cabs)  # Both copies then have one network.
    later = morning[morning["pickup_time"] >= "2024-03-09 03:00"].assign(zone="north")
    for name, log in {"plain": morning, "rush": pd.concat([morning, *[later] * 9])}.items():
        copy = shutil.copytree(store, tmp_path / name)
        cabcast.ingest(copy, log, service="fleet")
        plans += [cabcast.moves(copy, cabs, at=f"2024-03-09 {hour}:00") for hour in ("03", "05")]
    assert plans[0].equals(plans[2])
    assert not plans[1].equals(plans[3])


@pytest.mark.parametrize(
    ("at", "message"),
    [("soon", "not a time"), ("2024-03-11", "reach 21 hours"), ("2024-01-09", "from 2024-01-22")],
)
def test_a_time_that_cannot_be_planned_for_is_refused(store, at, message):
    with pytest.raises(cabcast.CabcastError, match=message):
        cabcast.moves(store, pd.DataFrame({"zone": ["port"]}), at=at)


def test_moving_beats_staying(cli, store, morning):
    morning.to_csv("later.csv", index=False)
    printed = cli("replay", "later.csv", "--cabs", 14, "--store", store)
    table = pd.read_csv(io.StringIO(printed.stdout), index_col="policy")
    assert list(table) == ["requests", "lost_pct", "empty_minutes_per_trip"]
    assert table["requests"].to_dict() == dict.fromkeys(
        ["stay", "reactive", "cabcast", "no-forecast"], len(morning)
    )
    assert table["lost_pct"][2:].max() < table["lost_pct"]["stay"] / 3
    assert "a floor on true demand" in printed.stderr


def test_changing_later_requests_changes_no_earlier_move(store, morning, monkeypatch):
    store = cabcast.Store(store)
    predictor = load_intraday(store, "fleet")
    roads = build_roads(("north", "port", "south"), store.travel(), store.zones(), np.ones(3))

    def list_moves(log):
        moves = []

        def record(requests, roads, start, policy, *more):
            def move(*state):
                moves.append(policy(*state))
                return moves[-1]

            return play(requests, roads, start, move, *more)

        monkeypatch.setattr("cabcast.planning.replay.play", record)
        compare_policies(predictor, roads, read_trips(log), 30, False)
        return np.reshape(moves, (4, -1, 3, 3))

    change = morning["pickup_time"].min().floor("10min") + pd.Timedelta(minutes=130)
    assert change.minute % 15  # inside a step of the nowcast
    later = morning[morning["pickup_time"] >= change].assign(zone="north")
    before, after = list_moves(morning), list_moves(pd.concat([morning, *[later] * 9]))
    assert before[1:, :13].any(axis=(1, 2, 3)).all()
    np.testing.assert_array_equal(before[:, :13], after[:, :13])
    assert (before != after)[1:].any(axis=(1, 2, 3)).all()


@pytest.mark.parametrize("change", ["2024-03-09 02:15", "2024-03-11 00:00", "2024-03-14 17:45"])
def test_changing_later_requests_changes_no_earlier_nowcast_of_a_week(store, log, change):
    predictor, midnight = load_intraday(cabcast.Store(store), "fleet"), pd.Timestamp("2024-03-09")
    week = log[log["pickup_time"].between(midnight, "2024-03-16")]
    later = week[week["pickup_time"] >= change].assign(zone="north")
    before, after = (
        list_nowcasts(predictor, read_trips(trips), int(midnight.timestamp()))
        for trips in (week, pd.concat([week, later, later]))
    )
    origin = (pd.Timestamp(change) - midnight) // pd.Timedelta("15min")
    np.testing.assert_array_equal(before[: origin + 1], after[: origin + 1])
    assert (before[origin + 1] != after[origin + 1]).any()


def test_a_replay_needs_later_trips_with_destinations(store, log, morning):
    with pytest.raises(cabcast.CabcastError, match="No trip is later than the store's demand"):
        cabcast.replay(store, log[:500], cabs=5)
    with pytest.raises(cabcast.CabcastError, match="dropoff_zone"):
        cabcast.replay(store, morning[["pickup_time", "zone"]], cabs=5)
