import datetime as dt
import json
import re
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

import cabcast
from cabcast.cli.data import ingest as ingest_command
from cabcast.core.errors import OutageError
from cabcast.filesystem import locate
from cabcast.operations.inbox import drops, loading, options, troubles
from cabcast.operations.problems import ShownError
from tests.support.logs import count_trips, read_counts, save, simulate_log

JANUARY = simulate_log("2024-01-01", "2024-01-11", per_day=100)
FEBRUARY = simulate_log("2024-02-01", "2024-02-11", per_day=100)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(drops, "STILL_SECONDS", 0)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def empty(store, folder, since=None):
    loading.empty_inbox(store, locate(folder), since)


def list_troubles(store, folder):
    return {each.subject: each.text for each in troubles.list_troubles(store, locate(folder))}


def read_demand(store, service=None):
    return read_counts(cabcast.demand(store, service=service, every="5min"))


def list_names(folder):
    return sorted(file.name for file in folder.rglob("*") if file.is_file())


def test_a_bad_file_is_set_aside_and_reported_and_the_rest_go_on(store, folder, publishers):
    save(JANUARY, folder / "a.csv")
    (folder / "<!channel>.csv").write_text("colour,size\nred,3\n")
    save(FEBRUARY, folder / "Night Owls" / "c.csv")
    with pytest.raises(ShownError, match=r"^<!channel>\.csv is not loaded") as caught:
        empty(store, folder)
    assert "Nothing was stored" not in str(caught.value)
    assert read_demand(store, "fleet") == count_trips(JANUARY)
    assert read_demand(store, "night owls") == count_trips(FEBRUARY)
    assert list_names(folder / "_done") == ["a.csv"]
    assert list_names(folder / "_set-aside") == ["<!channel>.csv", "_why.txt"]
    assert "colour" in next(folder.rglob("_why.txt")).read_text()
    empty(store, folder)
    [notice] = publishers.notices
    assert "&lt;!channel&gt;.csv is not loaded" in notice
    assert list(list_troubles(store, folder)) == ["<!channel>.csv"]
    with pytest.raises(ShownError):  # as a later try of the first run
        empty(store, folder, since=dt.datetime.now(dt.UTC) - dt.timedelta(hours=1))
    next(folder.rglob("<!channel>.csv")).unlink()
    assert list_troubles(store, folder) == {}


def test_a_daily_export_builds_up_a_history_and_every_copy_is_kept(store, folder):
    for log in (JANUARY, FEBRUARY):
        save(log, folder / "export.csv")
        empty(store, folder)
    assert read_demand(store) == count_trips(JANUARY, FEBRUARY)
    assert list_names(folder / "_done") == ["export.csv"] * 2


def test_a_file_from_the_future_is_bookings_and_one_load_can_be_removed(store, folder):
    next_week = pd.Timestamp.today().normalize() + pd.Timedelta(days=7)
    bookings = simulate_log(next_week, next_week + pd.Timedelta(days=1))
    for log in (JANUARY, FEBRUARY, bookings):
        save(log, folder / "export.csv")
        empty(store, folder)
    assert cabcast.demand(store, measure="booked")["booked"].sum() == len(bookings)
    cabcast.remove(store, "export.csv", load="last")
    with pytest.raises(cabcast.CabcastError, match="has 2 loads"):
        cabcast.remove(store, "export.csv")
    assert read_demand(store) == count_trips(JANUARY, FEBRUARY)
    cabcast.remove(store, "export.csv", load="last")
    assert read_demand(store) == count_trips(JANUARY)


def test_unfinished_files_wait_for_the_next_run(store, folder, monkeypatch):
    growing = save(JANUARY[:100], folder / "growing.csv")
    save(FEBRUARY, folder / "upload.csv.part")
    assert not drops.is_being_copied_to(locate(folder))
    save(FEBRUARY, folder / "owls/export.csv._COPYING_")
    assert drops.is_being_copied_to(locate(folder))
    monkeypatch.setattr(drops, "STILL_SECONDS", 5)
    clock = SimpleNamespace(
        time=lambda: growing.stat().st_mtime, sleep=lambda _: save(JANUARY, growing)
    )
    monkeypatch.setattr(drops, "time", clock)
    empty(store, folder)
    assert store.catalog().list_services() == []
    clock.sleep = lambda _: None
    empty(store, folder)
    assert read_demand(store) == count_trips(JANUARY)
    assert store.catalog().list_services() == ["fleet"]
    assert (folder / "upload.csv.part").exists()


def test_an_outage_sets_nothing_aside(store, folder):
    save(JANUARY, folder / "export.csv")
    (store.root / "catalog.json").write_bytes(b"damaged")
    with pytest.raises(OutageError):
        empty(store, folder)
    assert [path.name for path in folder.iterdir()] == ["export.csv"]


def test_a_folder_can_say_how_its_files_are_read(store, folder):
    save(JANUARY.rename(columns={"zone": "patch"}).assign(car="A1"), folder / "owls/export.csv")
    (folder / "owls/_options.json").write_text('{"Zone": "patch"}', encoding="utf-8-sig")
    empty(store, folder)
    assert read_demand(store, "owls") == count_trips(JANUARY)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ('{"zone": "zone",}', "line 1 column 1[67].* no comma after the last"),
        ('{"date_order": "dmy"}', "date_order must be day-first or month-first"),
        ('{"zones": "area"}', 'no option "zones"'),
        ('{"add": "please"}', '"add" cannot be "please"'),
        ('{"add": true, "replace": true}', "exclude each other"),
        ('{"timezone": "Lisboa"}', "not a time zone"),
        ('{"timezone": "Asia/Tokyo"}', 'one "timezone" for all, Europe/Lisbon'),
        ('["zone"]', "Write it as"),
    ],
)
def test_a_wrong_options_file_holds_only_its_folder(store, folder, text, sentence):
    cabcast.configure(store, timezone="Europe/Lisbon")
    for service in ("larks", "owls"):
        save(JANUARY, folder / service / "export.csv")
    (folder / "larks/_options.json").write_text(text)
    with pytest.raises(ShownError, match=r"^larks/_options\.json"):
        empty(store, folder)
    assert store.catalog().list_services() == ["owls"]
    assert re.search(sentence, list_troubles(store, folder)["larks/_options.json"])
    (folder / "larks/_options.json").write_text("{}")
    assert list_troubles(store, folder) == {}
    empty(store, folder)
    assert read_demand(store, "larks") == count_trips(JANUARY)


def test_a_fault_in_one_service_leaves_its_files_in_order_and_stops_no_other(store, folder):
    cabcast.ingest(store, JANUARY[:500], service="larks")
    shutil.rmtree(store.root.path / "records/service=larks")
    save(JANUARY[500:], folder / "larks/1.csv")
    save(FEBRUARY, folder / "larks/2.csv")
    save(JANUARY, folder / "owls/export.csv")
    with pytest.raises(OutageError, match=r"^larks/1\.csv stays in the inbox"):
        empty(store, folder)
    assert sorted(file.name for file in (folder / "larks").iterdir()) == ["1.csv", "2.csv"]
    assert read_demand(store, "owls") == count_trips(JANUARY)


def test_following_the_advice_loads_the_file(store, folder):
    times = JANUARY["pickup_time"].dt.strftime("%Y-%m-%dT%H:%M:%S+00:00")
    export = save(JANUARY.assign(pickup_time=times), folder / "owls/export.csv")
    with pytest.raises(ShownError):
        empty(store, folder)
    advice = list_troubles(store, folder)["owls/export.csv"]
    assert "--" not in advice
    assert "`_options.json`" in advice
    setting = re.search('`(".*?")`', advice)[1]
    (folder / "owls/_options.json").write_text(f"{{{setting}}}")
    next(folder.glob("owls/_set-aside/*/export.csv")).rename(export)
    empty(store, folder)
    assert store.catalog().city.timezone == "Europe/Lisbon"
    assert read_demand(store) == count_trips(JANUARY)


def test_the_options_file_can_say_all_that_the_command_can(store, folder):
    names = {option.name for option in ingest_command.params} - {"paths", "store"}
    (folder / "_options.json").write_text(json.dumps(dict.fromkeys(names - {"add", "replace"})))
    assert options.read_options(store, locate(folder)) == options.FolderOptions()
    counts = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=9), "zone": "a"})
    cabcast.ingest(store, counts.assign(pickups=5), service="owls")
    save(counts.assign(pickups=7), folder / "depot.csv")
    (folder / "_options.json").write_text('{"add": true, "service": "owls"}')
    empty(store, folder)
    assert set(cabcast.demand(store)["pickups"]) == {12}
