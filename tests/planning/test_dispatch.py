"""`moves` and `replay`, on a store."""

import io

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.intraday.registry import load_intraday
from cabcast.ingestion.trip_arrays import read_trips
from cabcast.planning.comparison import play_policies
from cabcast.planning.dispatch import PickupRates
from cabcast.planning.travel import build_roads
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


def test_moving_beats_staying(cli, store, morning):
    morning.to_csv("later.csv", index=False)
    printed = cli("replay", "later.csv", "--cabs", 14, "--store", store)
    table = pd.read_csv(io.StringIO(printed.stdout), index_col="policy")
    assert list(table) == ["requests", "lost_pct", "empty_minutes_per_trip"]
    assert table["requests"].to_dict() == dict.fromkeys(
        ["stay", "reactive", "cabcast"], len(morning)
    )
    assert table["lost_pct"]["cabcast"] < table["lost_pct"]["stay"] / 3
    assert "a floor on true demand" in printed.stderr


def test_changing_later_requests_changes_no_earlier_move(store, morning):
    store = cabcast.Store(store)
    predictor = load_intraday(store, "fleet")
    roads = build_roads(("north", "port", "south"), store.travel(), store.zones(), np.ones(3))

    def list_moves(log):
        outcomes = play_policies(predictor, roads, read_trips(log), 30, False)
        return np.array([[step.moves for step in steps] for steps in outcomes.values()])

    change = morning["pickup_time"].min().floor("10min") + pd.Timedelta(minutes=130)
    assert change.minute % 15  # inside a step of the nowcast
    later = morning[morning["pickup_time"] >= change].assign(zone="north")
    before, after = list_moves(morning), list_moves(pd.concat([morning, *[later] * 9]))
    assert before[1:, :13].any(axis=(1, 2, 3)).all()
    np.testing.assert_array_equal(before[:, :13], after[:, :13])
    assert (before != after)[1:].any(axis=(1, 2, 3)).all()


def test_a_replay_needs_later_trips_with_destinations(store, log, morning):
    with pytest.raises(cabcast.CabcastError, match="No trip is later than the store's demand"):
        cabcast.replay(store, log[:500], cabs=5)
    with pytest.raises(cabcast.CabcastError, match="dropoff_zone"):
        cabcast.replay(store, morning[["pickup_time", "zone"]], cabs=5)
