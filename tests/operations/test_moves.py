import datetime as dt
import io
import os
import shutil
import time

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem import locate
from cabcast.operations import daily, handover, moves, notes, nowcasting
from cabcast.operations.airflow.page.overview import render_overview
from cabcast.operations.inbox.loading import empty_inbox
from cabcast.operations.inbox.options import FolderOptions
from cabcast.operations.problems import ShownError
from cabcast.store.catalog import City
from tests.support.browser import Page
from tests.support.results import read_file
from tests.support.towns import draw_shapes, simulate_trips

NOW = dt.datetime(2024, 2, 7, 12)
CABS = "zone,cabs\nport,9\n"


class Fleet:
    def __init__(self, store, inbox):
        self.store, self.inbox = store, locate(inbox)
        self.folder = inbox / "fleet"
        self.folder.mkdir(parents=True)

    def drop(self, content=CABS, name="cabs.csv", minutes_old=1):
        file = self.folder / name
        file.write_text(content)
        os.utime(file, (time.time() - 60 * minutes_old,) * 2)
        return file

    def run(self):
        empty_inbox(self.store, self.inbox)
        moves.publish_moves(self.store, self.inbox)

    def show(self):
        return Page(render_overview(self.store, lambda: self.inbox, lambda explained: []))

    def serve(self, name):
        return self.store.read(lambda snapshot: handover.read_rows(snapshot, name, ["fleet"]))


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moves")
    trips, shapes = simulate_trips("2024-01-08", NOW), draw_shapes(folder / "zones.geojson")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(City, "now", lambda _: NOW)
        cabcast.ingest(folder / "store", trips, shapes, service="fleet")
        cabcast.train(folder / "store", model="gp", workers=1, rounds=1)
    return folder / "store"


@pytest.fixture
def fleet(store, trained_once, tmp_path, monkeypatch):
    monkeypatch.setattr(City, "now", lambda _: NOW)
    shutil.copytree(trained_once, store.root.path)
    fleet = Fleet(store, tmp_path / "inbox")
    fleet.drop('{"timezone": "Europe/Lisbon", "idle": "Clear"}', "_options.json")
    return fleet


def test_the_page_says_how_old_a_file_of_cabs_is_and_what_is_wrong_in_it(fleet, monkeypatch):
    file = fleet.drop(minutes_old=35)
    fleet.run()
    assert not file.exists()
    assert "cabs.csv was written 35 min ago, and was too old to give moves" in fleet.show().text
    assert fleet.serve("moves") is None

    fleet.drop(CABS + "prot,2\n", "Idle cabs 12.00.csv", minutes_old=28)
    fleet.run()
    page = fleet.show()
    assert "Idle cabs 12.00.csv was written 28 min ago" in page.text
    assert "so their cabs stay: prot" in page.text.replace("'", "")
    assert "=Port to <b>South: " in page.text
    assert "svg" in page.tags
    monkeypatch.setattr(notes, "FRESH_MINUTES", 28)
    assert "too old to act on" in fleet.show().text
    assert fleet.serve("moves") is None


def test_cabs_under_any_name_give_moves_and_are_never_ingested(fleet):
    before = cabcast.demand(fleet.store, every="hour")
    rows = "".join(f"2024-02-07 11:58,00{number},port,Clear\n" for number in range(9))
    fleet.drop(f"time,cab_id,zone,status\n{rows}", "export (1).csv")
    fleet.run()
    pd.testing.assert_frame_equal(cabcast.demand(fleet.store, every="hour"), before)
    move = fleet.serve("moves")[0]
    assert (move["service"], move["cab_id"][:2], move["from_name"]) == ("fleet", "00", "=Port")
    assert 60 <= (move["issued_at"] - move["cabs_at"]).total_seconds() < 600


@pytest.mark.parametrize(
    ("name", "lines", "is_of_cabs"),
    [
        ("cabs (1).csv", "zone,cabs port,9", True),
        ("export.csv", "time,zone,idle_cabs T,port,9 T,north,2", True),
        ("export.csv", "cab_id,lat,lon 7,40.7,-73.9", True),
        ("export.csv", "time,cab_id,zone,status T,7,port,Free T,8,port,Hired", True),
        ("cabs_1009.csv", "time,cab_id,zone T,7,port T,8,port", True),
        ("cabs_1009.csv", "zone,count port,9", True),
        ("export.csv", "time,cab_id,zone T,7,port T,8,port", False),
        ("export.csv", "time,zone,count T,port,9", False),
        ("export.csv", "time,cab_id,zone,status T,7,port,Completed T,8,port,Waiting", False),
        ("export.csv", "date,zone,pickups,cabs T,port,90,9", False),
        ("export.csv", "date,zone,cabs 2024-02-06,port,9 2024-02-07,port,8", False),
        ("cabs_2024.csv", "time,cab_id,zone T,7,port T,7,north", False),
        ("cabs_2024.csv", "pickup_time,cab_id,zone T,7,port", False),
        ("cabs_zones.csv", "zone,name 1,Port 2,North", False),
        ("zones.csv", "id,zone 1,Port", False),
        ("empty.csv", "", False),
    ],
)
def test_cabs_are_known_by_their_columns(tmp_path, name, lines, is_of_cabs):
    (tmp_path / name).write_text(lines.replace(" ", "\n").replace("T,", "2024-02-07 11:58,"))
    assert FolderOptions().lists_cabs(locate(tmp_path / name)) == is_of_cabs


def test_cabs_wait_for_their_options_and_for_a_time_zone(fleet):
    file = fleet.drop()
    fleet.drop("{idle}", "_options.json")
    with pytest.raises(ShownError, match=r"_options\.json is not loaded. It is not JSON"):
        empty_inbox(fleet.store, fleet.inbox)
    moves.publish_moves(fleet.store, fleet.inbox)
    assert file.exists()
    fleet.drop("{}", "_options.json")
    fleet.run()
    assert file.exists()
    assert "files of cabs wait" in fleet.show().problems[0]
    fleet.drop('{"timezone": "Europe/Lisbon"}', "_options.json")
    fleet.run()
    assert b"\nport,south," in read_file(fleet.store, "fleet", "moves.csv").content


def test_a_bad_file_of_cabs_is_set_aside_with_a_notice(fleet, publishers, monkeypatch):
    fleet.drop("zone,cabs\nport,-1\n")
    with pytest.raises(ShownError, match=r"fleet/cabs\.csv gave no moves.*whole numbers"):
        fleet.run()
    assert any("whole numbers" in problem for problem in fleet.show().problems)
    [notice] = publishers.notices
    assert "whole numbers" in notice
    monkeypatch.setattr(City, "now", lambda _: NOW + dt.timedelta(1))
    fleet.drop()
    with pytest.raises(ShownError, match="too old to plan by"):
        fleet.run()


@pytest.mark.slow
def test_the_roster_and_the_next_hours_are_served_as_the_commands_give_them(fleet):
    assert fleet.serve("roster") is fleet.serve("nowcast") is None
    daily.publish_forecast(fleet.store, "fleet")
    nowcasting.publish_nowcast(fleet.store, "fleet")
    roster, hours = fleet.serve("roster"), fleet.serve("nowcast")
    assert [row["cabs"] for row in roster] == cabcast.roster(fleet.store)["cabs"].tolist()
    stored = pd.read_csv(io.BytesIO(read_file(fleet.store, "fleet", "nowcast.csv").content))
    assert [row["mean"] for row in hours] == stored["mean"].tolist()
    assert hours[0]["time"] == f"{pd.Timestamp(stored['time'][0]):%Y-%m-%dT%H:%M:%S}"
