import datetime as dt
import os
import time

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem import locate
from cabcast.operations.airflow.page import moves as section
from cabcast.operations.airflow.page.files import read_file
from cabcast.operations.airflow.page.overview import render_overview
from cabcast.operations.inbox.loading import empty_inbox
from cabcast.operations.moves import publish_moves
from cabcast.operations.problems import ShownError
from cabcast.store.catalog import City
from tests.support.browser import Page
from tests.support.logs import save
from tests.support.towns import draw_shapes, simulate_trips

NOW = dt.datetime(2024, 2, 7, 12)


def test_a_fresh_file_of_cabs_gives_moves_once_and_is_never_ingested(store, tmp_path, monkeypatch):
    inbox = locate(tmp_path / "inbox")

    def run(name, minutes_old, cabs=9):
        file = save(pd.DataFrame({"zone": ["port"], "cabs": cabs}), inbox.path / "fleet" / name)
        os.utime(file, (time.time() - 60 * minutes_old,) * 2)
        empty_inbox(store, inbox)
        assert file.exists()
        publish_moves(store, inbox)
        assert not file.exists()
        return read_file(store, "fleet", "moves.csv")

    def show():
        return Page(render_overview(store, lambda: inbox, lambda explained: []))

    monkeypatch.setattr(City, "now", lambda _: NOW)
    trips = simulate_trips("2024-01-08", NOW)
    cabcast.ingest(store, trips, draw_shapes(tmp_path / "zones.geojson"), service="fleet")
    cabcast.train(store, model="gp", workers=1, rounds=1)

    assert run("cabs.csv", 45) is None
    assert b"\nport,south," in run("Idle cabs 12.00.csv", 1).content
    page = show()
    assert "svg" in page.tags
    assert "=Port to <b>South: " in page.text
    (inbox.path / "fleet" / "_options.json").write_text('{"idle": ["Clear"]}')
    cabs = pd.DataFrame({"cab_id": [f"00{n}" for n in range(9)], "zone": "port", "status": "Clear"})
    os.utime(save(cabs, inbox.path / "fleet" / "cabs.csv"), (time.time() - 60,) * 2)
    publish_moves(store, inbox)
    assert "000" in show().text
    monkeypatch.setattr(section, "FRESH_MINUTES", 0)
    assert "too old to act on" in show().text

    with pytest.raises(ShownError, match=r"fleet/cabs\.csv gave no moves.*whole numbers"):
        run("cabs.csv", 1, cabs=-1)
    assert any("whole numbers" in problem for problem in show().problems)
    monkeypatch.setattr(City, "now", lambda _: NOW + dt.timedelta(1))
    with pytest.raises(ShownError, match="too old to plan by"):
        run("cabs.csv", 1)
