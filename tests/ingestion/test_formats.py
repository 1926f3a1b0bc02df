"""Workbooks, zips and other encodings load as plain CSV files do."""

import datetime as dt
from dataclasses import replace

import msgspec
import pandas as pd
import pytest

import cabcast
from cabcast import ReadOptions
from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.store import open_store
from cabcast.tables.batches import divide, read_batches
from cabcast.tables.layout import Layout, find_layout
from tests.support.packing import save_workbook, save_zip

TRIPS = pd.DataFrame(
    {
        "pickup_time": pd.date_range("2024-03-01", periods=288, freq="15min"),
        "zone": ["Café", "Port", "Port"] * 96,
    }
)
CSV = TRIPS.to_csv(index=False)


def save_trips(folder, form):
    if form == "workbook":
        rows = [["Trips in March"], [], list(TRIPS), *TRIPS.to_numpy().tolist()]
        return save_workbook(folder / "trips.xlsx", Trips=rows), ReadOptions()
    if form == "zip":
        return save_zip(folder / "trips.zip", {"trips.csv": CSV}), ReadOptions()
    if form == "zip of days":
        days = TRIPS.groupby(TRIPS.pickup_time.dt.day)
        files = {f"log/{day}.csv": trips.to_csv(index=False) for day, trips in days}
        return save_zip(folder / "trips.zip", files), ReadOptions()
    (folder / "trips.csv").write_text(CSV, encoding=form)
    return folder / "trips.csv", ReadOptions(encoding=form)


@pytest.mark.parametrize("form", ["workbook", "zip", "zip of days", "cp1252", "utf-16"])
def test_each_form_counts_every_trip_once(tmp_path, form):
    store = open_store(tmp_path / "store")
    file, options = save_trips(tmp_path, form)
    cabcast.ingest(store, file, options=options)
    assert not any(receipt.changed for receipt in cabcast.ingest(store, file, options=options))
    history = store.history("fleet")
    assert (history.zones, history.daily.tolist()) == (("Café", "Port"), [[32, 64]] * 3)


def test_a_zip_may_hold_several_kinds_and_writes_nothing_beside_itself(tmp_path):
    store = open_store(tmp_path / "store")
    files = {"trips.csv": CSV, "weather.csv": "date,rain_mm\n2024-03-01,4\n", "../x.csv": CSV}
    receipts = cabcast.ingest(store, save_zip(tmp_path / "all.zip", files))
    assert {receipt.source.removeprefix(f"{tmp_path}/"): receipt.kind for receipt in receipts} == {
        "all.zip/trips.csv": "trips",
        "all.zip/weather.csv": "weather",
    }
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.zip", "store"]


def test_a_second_sheet_of_events_leaves_the_first(tmp_path):
    store = open_store(tmp_path / "store")
    sheets = {name: [["date", "name"], [dt.date(2024, 3, 2), name]] for name in ("Gigs", "Fairs")}
    book = save_workbook(tmp_path / "events.xlsx", **sheets)
    with pytest.raises(CabcastError, match="sheet="):
        cabcast.ingest(store, book)
    cabcast.ingest(store, TRIPS)
    for sheet in sheets:
        cabcast.ingest(store, book, options=ReadOptions(sheet=sheet))
    assert [event.name for event in store.history("fleet").events] == ["Gigs", "Fairs"]
    cabcast.remove(store, f"{book}/gigs")
    assert [event.name for event in store.history("fleet").events] == ["Fairs"]


def test_messages_name_a_zips_members_by_the_zip(tmp_path, caplog):
    files = {"trips.csv": CSV, "more.csv": CSV, "notes.txt": "hello"}
    cabcast.ingest(tmp_path / "store", save_zip(tmp_path / "all.zip", files))
    assert "Passed over: all.zip/notes.txt has" in caplog.text


def test_a_fleet_is_placed_in_its_own_shapes_beside_tlcs(tmp_path):
    def draw(path, zone, name):
        ring = [[8, 50], [9, 50], [9, 51], [8, 51], [8, 50]]
        shape = {"type": "Polygon", "coordinates": [ring]}
        feature = {"type": "Feature", "properties": {"id": zone, "name": name}, "geometry": shape}
        path.write_bytes(msgspec.json.encode({"type": "FeatureCollection", "features": [feature]}))
        return path

    store = open_store(tmp_path / "store")
    points = TRIPS[["pickup_time"]].assign(longitude=8.5, latitude=50.5)
    cabcast.ingest(store, draw(tmp_path / "own.geojson", "quay", "Quay"))
    cabcast.ingest(store, draw(tmp_path / "tlc.geojson", 1, "Newark Airport"))
    cabcast.ingest(store, points, service="green")
    cabcast.ingest(store, points, service="fleet")
    assert [store.history(name).zones for name in ("green", "fleet")] == [("1",), ("quay",)]


@pytest.mark.parametrize("form", ["workbook", "zip", "utf-16"])
def test_a_task_reads_a_copy_from_the_layout_alone(tmp_path, form):
    file, options = save_trips(tmp_path, form)
    layout = find_layout(locate(file), file.name, options)
    sent = msgspec.json.encode(replace(layout, url=str(file.rename(tmp_path / "copy"))))
    received = msgspec.json.decode(sent, type=Layout)
    [part] = divide(received, ["zone"], part_bytes=100)
    [batch] = read_batches(received, ["zone"], part)
    assert batch.columns[0].to_pylist() == TRIPS.zone.tolist()
