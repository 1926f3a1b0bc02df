"""A log too long to keep its trips is summed, says so, and shares no time unasked."""

import pytest

import cabcast
from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.ingestion.merge import plan
from cabcast.ingestion.merge.samples import estimate_rows
from cabcast.tables import ReadOptions
from cabcast.tables.layout import find_layout
from tests.support.logs import between, count_trips, read_counts, save, simulate_log

LOG = simulate_log("2024-03-01", "2024-03-21")
FIRST = between(LOG, "2024-03-01", "2024-03-11")


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(plan, "MAX_KEYED_ROWS", 3000)


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "zip", "parquet"])
def test_rows_decide_and_not_bytes(tmp_path, ending):
    wide, file = LOG.assign(notes="no remarks " * 9), tmp_path / f"log.{ending}"
    wide.to_parquet(file) if ending == "parquet" else wide.to_csv(file)
    if ending == "zip":
        wide.to_csv(file, compression={"method": "zip", "archive_name": "log.csv"})
    layout = find_layout(locate(file), file.name, ReadOptions())
    assert estimate_rows(layout) == pytest.approx(len(LOG), rel=0.25)


def test_long_logs_of_different_days_add_up_with_a_warning(store, tmp_path, caplog):
    cabcast.ingest(store, save(FIRST, tmp_path / "log.csv"))
    cabcast.ingest(store, save(LOG.drop(FIRST.index), tmp_path / "log.csv"))
    assert caplog.text.count("only its sums are kept") == 2
    assert stored(store) == count_trips(LOG)


@pytest.mark.parametrize("order", [1, -1])
def test_even_a_few_shared_trips_are_refused(store, tmp_path, order):
    late = LOG.drop(FIRST.index[FIRST.index % 500 != 250])[:1000]
    files = [save(FIRST, tmp_path / "long.csv"), save(late, tmp_path / "late.csv")]
    cabcast.ingest(store, files[::order][0])
    with pytest.raises(CabcastError, match=r"cannot be compared.*in files of under"):
        cabcast.ingest(store, files[::order][1])
    if order == 1:
        cabcast.remove(store, "long.csv")
    cabcast.ingest(store, files[1], FIRST[:2000], FIRST[2000:])
    assert stored(store) == count_trips(FIRST, late.drop(FIRST.index, errors="ignore"))


def test_add_is_not_remembered(store, tmp_path):
    depot = simulate_log("2024-03-01", "2024-03-11", seed=1)
    cabcast.ingest(store, save(FIRST, tmp_path / "log.csv"))
    cabcast.ingest(store, save(depot, tmp_path / "log.csv"), add=True)
    with pytest.raises(CabcastError, match="cannot be compared"):
        cabcast.ingest(store, save(LOG, tmp_path / "log.csv"))
    assert stored(store) == count_trips(FIRST, depot)
