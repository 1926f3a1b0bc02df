import os
import signal
import threading
import time

import numpy as np
import pytest

from cabcast.filesystem import locate
from cabcast.filesystem.hdfs import location as hdfs
from cabcast.filesystem.hdfs import lock
from tests.support.faults import PROCESSES
from tests.support.hdfs import hold_then_publish

pytestmark = pytest.mark.hadoop


def test_files_behave_as_on_a_disk(folder, tmp_path):
    def observe(root):
        file, absent = root / "a" / "b" / "file", root / "absent" / "file"
        file.write_bytes(b"old")
        (root / "empty").write_bytes(b"")
        (root / "new").write_bytes(b"newer")
        (root / "new").replace(file)
        absent.remove()
        seen = [file.read_bytes(), file.size(), (root / "empty").read_bytes()]
        for entry in (root, file, file.parent, absent, file / "below"):
            seen += [entry.exists(), entry.is_folder(), [c.name for c in entry.children()]]
        for failing in (absent.read_bytes, absent.size, absent.open, lambda: absent.replace(file)):
            with pytest.raises(FileNotFoundError):
                failing()
        assert abs(file.modified() - time.time()) < 60
        file.parent.replace(root / "c" / "moved")
        with pytest.raises(OSError, match="not empty"):
            (root / "a").replace(root / "c")
        seen += [file.exists(), (root / "c" / "moved" / "file").read_bytes()]
        (root / "c").remove()
        return [*seen, (root / "c").exists()]

    expected = observe(locate(tmp_path))
    assert observe(folder / "unlocked") == expected
    with (folder / "write.lock").locked():
        assert observe(folder / "locked") == expected


@pytest.mark.parametrize(
    "name", ["a b+c", "50%2F%", "q?op=DELETE&x=#y", "a;b,c*[1]{x}", "$(x)'\"`\\", "Zürich 東京"]
)
def test_a_name_stays_text(folder, name):
    file = folder / name / name
    file.write_bytes(b"content")
    assert [entry.name for entry in (folder / name).children()] == [name]
    assert locate(str(file)).read_bytes() == b"content"


def test_a_large_file_is_written_and_read_in_pieces_and_never_mixed(folder, monkeypatch):
    monkeypatch.setattr(hdfs, "_SPOOL_BYTES", 300_000)
    monkeypatch.setattr(hdfs, "_SMALL_FILE_BYTES", 100_000)
    content, file = np.random.default_rng(0).bytes(1_000_000), folder / "large"
    with file.publishing() as writer:
        for start in range(0, len(content), 100_000):
            writer.write(content[start : start + 100_000])
    with file.open() as reader:
        assert reader.read() == content
    with file.open() as reader:
        reader.seek(500_001)
        assert reader.read(9) == content[500_001:500_010]
        assert reader.read(9) == content[500_010:500_019]
        file.write_bytes(content[::-1])
        reader.seek(0)
        with pytest.raises(FileNotFoundError):
            reader.read()


def test_a_file_over_64_mb_is_written_with_fewer_datanodes_than_copies(folder):
    piece, file = np.random.default_rng(0).bytes(1 << 20), folder / "large"
    with file.publishing() as writer:
        for _ in range(70):
            writer.write(piece)
    assert file._client.describe(file.path)["replication"] == 3
    assert file.read_bytes() == piece * 70


def test_the_lock_admits_one_writer_at_a_time(folder):
    def add_one():
        with (folder / "lock").locked():
            (folder / "sum").write_bytes(b"%d" % (int((folder / "sum").read_bytes()) + 1))

    (folder / "sum").write_bytes(b"0")
    writers = [threading.Thread(target=add_one) for _ in range(6)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert (folder / "sum").read_bytes() == b"6"


@pytest.fixture
def holder(folder):
    """Another process that holds the folder's lock, and the pipe to it."""
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=hold_then_publish, args=(str(folder), theirs))
    process.start()
    assert ours.recv() == "holding"
    yield process, ours
    process.kill()


def test_a_killed_holder_loses_the_lock_at_once(folder, holder, caplog):
    caplog.set_level("INFO", "cabcast")
    holder[0].kill()
    holder[0].join()
    with (folder / "lock").locked():
        assert "Waiting" not in caplog.text


def test_a_live_holder_keeps_the_lock_past_the_stale_time(folder, holder, monkeypatch):
    monkeypatch.setattr(lock, "STALE_SECONDS", 2)
    pipe = holder[1]
    threading.Timer(3.5, pipe.send, ["go on"]).start()
    with (folder / "lock").locked():
        assert [pipe.recv(), pipe.recv()] == ["done", "done"]


def test_a_paused_holder_loses_the_lock_and_can_change_nothing(folder, holder, monkeypatch):
    monkeypatch.setattr(lock, "STALE_SECONDS", 2)
    process, pipe = holder
    os.kill(process.pid, signal.SIGSTOP)
    with (folder / "lock").locked():
        (folder / "file").write_bytes(b"the new holder's")
    os.kill(process.pid, signal.SIGCONT)
    pipe.send("go on")
    assert "another took the lock" in pipe.recv()
    assert "another took the lock" in pipe.recv()
    assert (folder / "file").read_bytes() == b"the new holder's"
