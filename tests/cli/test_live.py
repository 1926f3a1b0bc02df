import io
import subprocess
import sys

import pandas as pd
import pytest

import cabcast
from tests.support.series import scale_span, simulate_counts


def read_output(result):
    return pd.read_csv(io.StringIO(result.stdout), parse_dates=["time"])


@pytest.fixture
def series(tmp_path):
    series = scale_span(simulate_counts(days=5), "2024-01-12 12:00", "2024-01-12 13:00", 0)
    series.to_csv(tmp_path / "series.csv", index=False)
    return series


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Two zones by the hour, over a holiday, a missing day and New York's change of clocks."""
    counts = simulate_counts(days=66, every="1h").rename(columns={"value": "pickups"})
    counts = counts[(counts["time"] > "2024-02-01") & (counts["time"].dt.day != 27)]
    counts = counts.set_index("time")
    counts.loc[["2024-03-10 02:00", "2024-03-12 15:00"]] = 0
    counts.loc["2024-02-19 15:00"] = 190  # 340 is usual, but this is Washington's Birthday.
    store = cabcast.Store(tmp_path_factory.mktemp("store"))
    cabcast.ingest(store, pd.concat(counts.assign(zone=zone) for zone in (4, 9)), service="yellow")
    cabcast.ingest(store, pd.DataFrame({"LocationID": [9], "Borough": "Bay", "Zone": "Docks/Quay"}))
    return str(store.root)


def test_a_feed_gets_the_answers_that_its_file_gets(cli, series):
    from_file = cli("alerts", "series.csv")
    assert from_file.stdout.startswith("time,value,baseline,lo,hi,alert\n")
    assert read_output(from_file)["alert"][216] == 1
    assert cli("alerts", "-", stdin=series.to_csv(index=False)).stdout == from_file.stdout


def test_each_row_is_answered_before_the_next_is_sent():
    command = [sys.executable, "-m", "cabcast", "alerts", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as feed:
        print("time,value\n2024-01-01 08:00,4", file=feed.stdin, flush=True)
        assert feed.stdout.readline() == "time,value,baseline,lo,hi,alert\n"
        assert feed.stdout.readline() == "2024-01-01 08:00:00,4,,,,0\n"
        print("2024-01-01 08:10,9", file=feed.stdin, flush=True)
        assert feed.stdout.readline() == "2024-01-01 08:10:00,9,4,,,0\n"
    assert feed.returncode == 0


def test_rows_are_judged_in_time_order_and_keep_their_places(series):
    expected = cabcast.alerts(series).table
    backwards = pd.concat([series[::-1], pd.DataFrame({"value": [5]})], ignore_index=True)
    table = cabcast.alerts(backwards).table
    pd.testing.assert_frame_equal(table[-2::-1].reset_index(drop=True), expected)
    assert table.iloc[-1].dropna().to_dict() == {"value": 5, "alert": 0}


def test_a_zone_of_the_store(cli, store):
    table = read_output(cli("alerts", "--in-zone", 4, "--store", store))
    alerted = table.loc[(table["alert"] == 1) & (table["time"] > "2024-02-08"), "time"]
    assert alerted.tolist() == [pd.Timestamp("2024-03-12 15:00")]
    assert not (table["time"].dt.day == 27).any()


def test_a_nowcast_of_the_store(cli, store):
    result = cli("nowcast", "--in-zone", 9, "--every", "day", "--store", store)
    assert read_output(result)["time"].tolist() == [pd.Timestamp("2024-03-14")]
    assert "Docks/Quay, yellow. " in result.stderr


def test_a_files_zone_has_the_stores_name_or_else_its_id(store, series, tmp_path):
    series.assign(zone=9).to_csv(tmp_path / "zones.csv", index=False)
    for root, name in (store, "Docks/Quay"), (tmp_path / "absent", "Zone 9"):
        alerts = cabcast.alerts(tmp_path / "zones.csv", in_zone=9, store=root)
        assert alerts.title == f"{name}, zones.csv"
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(("rows", "is_judged"), [(12, False), (25, False), (26, True)])
def test_too_few_rows_are_no_all_clear(cli, series, rows, is_judged):
    series[:rows].to_csv("few.csv", index=False)
    from_file = cli("alerts", "few.csv").stderr
    from_feed = cli("alerts", "-", stdin=series[:rows].to_csv(index=False)).stderr
    assert ("No alerts in the 1 row that could be judged" in from_file) == is_judged
    for said in from_file, from_feed:
        assert ("Too few rows to judge" in said) != is_judged


def test_a_nowcast_follows_a_feed(cli, series):
    series[:100].to_csv("past.csv", index=False)
    series[100:130].to_csv("test.csv", index=False)
    from_file = cli("nowcast", "past.csv", "--test", "test.csv")
    assert all(word in from_file.stderr for word in ("SVR", "GM(1,1)", "persistence", "mae"))
    assert "kernel" not in from_file.stderr
    fed = read_output(cli("nowcast", "past.csv", "--test", "-", stdin=series[100:130].to_csv()))
    assert fed["forecast"].count() == 30  # The feed goes on from the past's last row.
    pd.testing.assert_frame_equal(fed[12:].reset_index(drop=True), read_output(from_file))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("alerts", "--in-zone"),
        ("alerts absent.csv", "does not exist"),
        ("alerts -", "is empty"),
        ("alerts - -o out.csv", "Leave out --output"),
        ("alerts series.csv --holidays Atlantis", "No holidays are known"),
        ("alerts series.csv --every hour", "not for a file"),
        ("nowcast -", "--test -"),
        ("nowcast --in-zone 4", "holds no demand"),
    ],
)
def test_mistakes_get_a_way_out(cli, series, arguments, message):
    assert message in cli(*arguments.split(), fails=True).stderr
