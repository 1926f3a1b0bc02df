"""Folders as people keep them, with other things among the data."""

import logging

import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import save, simulate_log

LOG = simulate_log("2024-03-01", "2024-03-05", per_day=50)


@pytest.fixture
def folder(tmp_path):
    return save(LOG, tmp_path / "data" / "licensed_cabs.csv").parent


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "Ring the depot\nabout Sunday\n"),
        ("settings.json", '{"depot": 1}'),
        ("sunday.csv", "pickup_time,zone\n"),
        ("log.dat", "pickup_time,zone\n2024-03-09 10:00,port\n"),
        ("forecast.csv", "date,zone,forecast,lo80,hi80,lo95,hi95\n2024-03-09,port,3,2,4,1,5\n"),
    ],
)
def test_what_is_not_data_is_named_and_passed_over(store, folder, caplog, name, content):
    caplog.set_level(logging.INFO, "cabcast")
    (folder / name).write_text(content)
    cabcast.ingest(store, folder)
    assert cabcast.demand(store)["pickups"].sum() == len(LOG)
    assert any(said.startswith("Passed over") and name in said for said in caplog.messages)


def test_a_folder_with_nothing_to_read_is_refused(store, tmp_path):
    empty = save(LOG[:0], tmp_path / "data" / "sunday.csv")
    with pytest.raises(CabcastError, match=r"sunday\.csv has a header but no rows"):
        cabcast.ingest(store, empty.parent)


def test_links_may_loop_but_not_lead_nowhere(store, folder):
    (folder / "again").symlink_to(folder)
    assert len(cabcast.ingest(store, folder)) == 1
    (folder / "april.csv").symlink_to("nowhere")
    with pytest.raises(CabcastError, match=r"april\.csv is .*broken link"):
        cabcast.ingest(store, folder)


def test_an_empty_path_is_not_the_working_folder(store):
    with pytest.raises(CabcastError, match="path is empty"):
        cabcast.ingest(store, "")


def test_a_store_among_a_users_files_leaves_their_pending_folder(folder):
    theirs = save(LOG, folder / "pending" / "upload.csv")
    cabcast.ingest(folder, LOG)
    assert list(theirs.parent.iterdir()) == [theirs]


def test_repair_leaves_a_folder_that_is_no_store_alone(folder):
    with pytest.raises(CabcastError, match="no store"):
        cabcast.repair(folder)
    assert len(list(folder.iterdir())) == 1


def test_a_path_that_held_two_kinds_of_table_can_be_removed(store, folder):
    [path] = folder.iterdir()
    cabcast.ingest(store, path)
    cabcast.ingest(store, save(pd.DataFrame({"date": ["2024-03-01"], "tmax_c": 9.5}), path))
    with pytest.raises(CabcastError, match="folder of sources"):
        cabcast.remove(store, folder)
    cabcast.remove(store, path)
    assert (store.catalog().list_services(), store.catalog().side_tables) == ([], [])
