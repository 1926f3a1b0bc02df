from types import SimpleNamespace

import pytest

import cabcast
from cabcast.core.errors import OutageError
from cabcast.operations import inbox
from tests.support.logs import count_trips, read_counts, save, simulate_log

JANUARY = simulate_log("2024-01-01", "2024-01-11", per_day=100)
FEBRUARY = simulate_log("2024-02-01", "2024-02-11", per_day=100)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "STILL_SECONDS", 0)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def read_demand(store, service=None):
    return read_counts(cabcast.demand(store, service=service, every="5min"))


def list_names(folder):
    return sorted(file.name for file in folder.rglob("*") if file.is_file())


def test_a_bad_file_is_set_aside_and_reported_and_the_rest_go_on(store, folder, publishers):
    save(JANUARY, folder / "a.csv")
    (folder / "<!channel>.csv").write_text("colour,size\nred,3\n")
    save(FEBRUARY, folder / "Night Owls" / "c.csv")
    inbox.empty_inbox(store, folder)
    assert read_demand(store, "fleet") == count_trips(JANUARY)
    assert read_demand(store, "night owls") == count_trips(FEBRUARY)
    assert list_names(folder / "_done") == ["a.csv"]
    assert list_names(folder / "_set-aside") == ["<!channel>.csv", "_why.txt"]
    assert "colour" in next(folder.rglob("_why.txt")).read_text()
    inbox.empty_inbox(store, folder)
    [notice] = publishers.notices
    assert "&lt;!channel&gt;.csv was set aside" in notice


def test_a_daily_export_builds_up_a_history_and_every_copy_is_kept(store, folder):
    for log in (JANUARY, FEBRUARY):
        save(log, folder / "export.csv")
        inbox.empty_inbox(store, folder)
    assert read_demand(store) == count_trips(JANUARY, FEBRUARY)
    assert list_names(folder / "_done") == ["export.csv"] * 2


def test_unfinished_files_wait_for_the_next_run(store, folder, monkeypatch):
    growing = save(JANUARY[:100], folder / "growing.csv")
    save(FEBRUARY, folder / "upload.csv.part")
    monkeypatch.setattr(inbox, "STILL_SECONDS", 5)
    clock = SimpleNamespace(
        time=lambda: growing.stat().st_mtime, sleep=lambda _: save(JANUARY, growing)
    )
    monkeypatch.setattr(inbox, "time", clock)
    inbox.empty_inbox(store, folder)
    assert store.catalog().list_services() == []
    clock.sleep = lambda _: None
    inbox.empty_inbox(store, folder)
    assert read_demand(store) == count_trips(JANUARY)
    assert (folder / "upload.csv.part").exists()


def test_an_outage_sets_nothing_aside(store, folder):
    save(JANUARY, folder / "export.csv")
    (store.root / "catalog.json").write_bytes(b"damaged")
    with pytest.raises(OutageError):
        inbox.empty_inbox(store, folder)
    assert [path.name for path in folder.iterdir()] == ["export.csv"]


def test_a_folder_can_say_how_its_files_are_read(store, folder):
    save(JANUARY.rename(columns={"zone": "patch"}).assign(car="A1"), folder / "owls/export.csv")
    (folder / "owls/_options.json").write_text('{"zone": "patch"}')
    inbox.empty_inbox(store, folder)
    assert read_demand(store, "owls") == count_trips(JANUARY)
