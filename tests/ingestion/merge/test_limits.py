"""Past a limit the refusal is clear, and it comes within 2 GB of address space."""

import gzip
import resource
import subprocess
import sys

import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COLUMNS, MAX_LINE_BYTES, MAX_ZONES
from cabcast.tables import read_table
from tests.support.merging import count, write

HEADER, TRIP = b"pickup_time,zone,note\n", b"2021-03-05 08:01:00,7,ok\n"


def list_zones(number):
    return HEADER + b"".join(b"2021-03-05 08:01:00,%d,\n" % zone for zone in range(number))


def pack_many(start, piece):
    """Four gigabytes in a few megabytes."""
    return gzip.compress(start) + gzip.compress(piece * ((1 << 22) // len(piece))) * 1024


PAST_A_LIMIT = {
    "a row of over 1 MB": lambda: HEADER + TRIP * 200 + b"x" * (3 * MAX_LINE_BYTES) + b"\n" + TRIP,
    "row of over 1 MB": lambda: pack_many(b"", b"x"),
    "each opening quote is closed": lambda: HEADER + b'2021-03-05,7,"' + TRIP * 100_000,
    "columns, and the limit is 5,000": lambda: b",".join([b"a"] * (MAX_COLUMNS + 1)) + b"\n",
    "over 20,000 zones": lambda: list_zones(MAX_ZONES + 1),
    "zone id of 300 characters": lambda: HEADER + TRIP.replace(b",7,", b",%b," % (b"z" * 300)),
    "unpacks to over 200 times": lambda: pack_many(HEADER, TRIP.replace(b"ok", b"o" * 200)),
}


def ingest_under_a_cap(tmp_path, content):
    (tmp_path / "log.csv").write_bytes(content)
    return subprocess.run(
        [sys.executable, "-m", "cabcast", "ingest", "log.csv", "--store", "store"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )


@pytest.mark.slow
@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_a_refusal_names_the_limit(tmp_path, cause):
    result = ingest_under_a_cap(tmp_path, PAST_A_LIMIT[cause]())
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_a_far_year_and_a_huge_id_among_the_most_zones_make_no_huge_grid(tmp_path):
    strays = b"3019-02-03 17:30:00,7,\n1900-01-01 00:00:00,7,\n2021-03-05 08:01:00,999999999999,\n"
    result = ingest_under_a_cap(tmp_path, list_zones(MAX_ZONES - 1) + strays)
    assert result.returncode == 0, result.stderr
    assert "20,002 read = 20,000 counted" in result.stderr


def test_zones_are_limited_over_all_splits(tmp_path):
    (tmp_path / "log.csv").write_bytes(list_zones(MAX_ZONES + 1))
    with pytest.raises(CabcastError, match="over 20,000 zones"):
        count(tmp_path / "log.csv", split_bytes=100_000)


def test_tables_held_in_memory_are_limited(tmp_path, monkeypatch):
    path = write(tmp_path / "t.csv", "date,zone,pickups", *(f"2021-03-01,{z},5" for z in range(11)))
    monkeypatch.setattr("cabcast.ingestion.merge.count_tables.MAX_COUNT_ROWS", 10)
    monkeypatch.setattr("cabcast.tables.table.MAX_TABLE_ROWS", 10)
    with pytest.raises(CabcastError, match="limit for one count table"):
        count(path, split_bytes=60)
    with pytest.raises(CabcastError, match="too large to hold in memory"):
        read_table(path).numbers("pickups")
