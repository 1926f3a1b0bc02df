import socket
from types import SimpleNamespace

import pytest

from cabcast import CabcastError
from cabcast.core.errors import OutageError
from cabcast.filesystem import locate
from cabcast.sources.downloads import http, tlc
from cabcast.sources.downloads.months import TripMonth
from cabcast.sources.downloads.remote import RemoteFile
from tests.support.months import months_ago
from tests.support.publishers import Reply

NAME = "green_tripdata_2021-01.parquet"


@pytest.fixture
def whole(data):
    return (data / "green" / NAME).read_bytes()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http, "PAUSES_SECONDS", (1, 3, 9))
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=taken.append))
    return taken


def save(publishers, folder, name=NAME, **query):
    RemoteFile(name, f"{publishers.url}/tlc/trip-data/{name}", query).save(locate(folder / name))
    return (folder / name).read_bytes()


def test_a_cut_download_is_tried_again(publishers, tmp_path, whole):
    publishers.faults[NAME] = [Reply(body=whole, cut=True), Reply(503)]
    assert save(publishers, tmp_path) == whole
    assert len(publishers.list_queries(NAME)) == 3


def test_retries_are_bounded_and_leave_the_old_file(publishers, tmp_path, whole, pauses):
    (tmp_path / NAME).write_bytes(b"old")
    publishers.faults[NAME] = [Reply(body=whole, cut=True)] * 9
    with pytest.raises(OutageError, match=f"{NAME}: the download was cut short"):
        save(publishers, tmp_path)
    assert pauses == [1, 3, 9]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_429_is_honoured(publishers, tmp_path, whole, pauses):
    publishers.faults[NAME] = [Reply(429, headers={"Retry-After": "45"}), Reply(429)]
    assert save(publishers, tmp_path) == whole
    assert pauses == [45, 3]


def test_a_pause_of_hours_is_left_to_the_caller(publishers, tmp_path, pauses):
    publishers.faults[NAME] = [Reply(429, headers={"Retry-After": "7200"})]
    with pytest.raises(OutageError, match="429"):
        save(publishers, tmp_path)
    assert pauses == []


def test_a_403_for_an_old_month_is_tried_again_and_for_a_recent_one_believed(publishers, tmp_path):
    publishers.faults["HEAD", NAME] = [Reply(403)]
    publishers.faults[NAME] = [Reply(403)]
    remote, edition = tlc.find_trips(TripMonth("green", "2021-01"))
    assert remote.save(locate(tmp_path / NAME)) == edition != ""
    assert [method for method, _, _ in publishers.requests] == ["HEAD", "HEAD", "GET", "GET"]
    with pytest.raises(tlc.NotPublishedError):
        tlc.find_trips(TripMonth("green", months_ago(2)))
    assert len(publishers.requests) == 5
    with pytest.raises(OutageError, match=r"403.*CABCAST_TLC_URL"):
        tlc.find_trips(TripMonth("green", "2015-01"))


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (403, 1), (429, 4)])
def test_a_service_is_quoted_with_its_own_reason(publishers, tmp_path, status, tries):
    answer = b'{"error": true, "reason": "The key s3cret needs another plan."}'
    publishers.faults["forecast"] = [Reply(status, answer)] * 4
    with pytest.raises(CabcastError, match=f"{status} .*: The key … needs another plan") as caught:
        http.download(f"{publishers.url}/forecast", tmp_path / "answer", {"apikey": "s3cret"})
    assert len(publishers.requests) == tries
    assert isinstance(caught.value, OutageError) == (tries > 1)


def test_a_silent_server_times_out(publishers, tmp_path, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT_SECONDS", (5, 0.05))
    publishers.faults[NAME] = [Reply(stall=True)] * 4
    with pytest.raises(OutageError, match="did not answer in time"):
        save(publishers, tmp_path)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (NAME, b"PAR1 and no footer"),
        ("month.csv.gz", b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\x4c"),
        ("taxi_zones.zip", b"PK\x03\x04"),
        ("forecast.json", b'{"daily": {"time": ['),
        ("taxi_zone_lookup.csv", b"\n<!doctype html><title>Sign in to the wifi</title>"),
    ],
)
def test_a_bad_answer_with_no_length_is_not_published(publishers, tmp_path, name, body):
    publishers.faults[name] = [Reply(body=body, headers={"Content-Length": None})]
    with pytest.raises(CabcastError, match="did not give a whole"):
        save(publishers, tmp_path, name)
    assert list(tmp_path.iterdir()) == []


def test_no_message_holds_the_key(tmp_path, caplog):
    caplog.set_level("INFO", "cabcast")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/forecast"
        with pytest.raises(OutageError, match=url) as caught:
            http.download(url, tmp_path / "answer", {"apikey": "s3cret"})
    assert "s3cret" not in f"{caught.value} {caught.value.__context__} {caplog.text}"
