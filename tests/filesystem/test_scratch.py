import os
import subprocess
import sys
import tempfile

import pytest

from cabcast.filesystem.scratch import scratch_folder
from tests.support.logs import save, simulate_log

# Leaves as a forked task does, after its work, or as a killed command does, in the middle of it.
INGEST = """
import os, sys, cabcast
if sys.argv[1] == "killed":
    from cabcast.store.snapshot import Change
    Change.publish = lambda change: os._exit(0)
cabcast.ingest(sys.argv[1], "log.csv", engine="local")
if sys.argv[1] == "forked":
    os._exit(0)
"""


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    return temp


@pytest.mark.slow
def test_the_next_command_deletes_what_earlier_ones_left(temp, tmp_path):
    def ingest(ending):
        command, environment = [sys.executable, "-c", INGEST, ending], {"TMPDIR": str(temp)}
        subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True)
        return set(temp.iterdir())

    save(simulate_log("2024-01-01", "2024-01-03"), tmp_path / "log.csv")
    left = ingest("killed")
    assert list(temp.rglob("table-*"))
    assert left.isdisjoint(ingest("forked"))
    assert not ingest("normal")


def test_folders_in_use_and_the_users_own_are_left_alone(temp):
    (own := temp / "cabcast-store" / "files").mkdir(parents=True)
    with scratch_folder() as first:
        with scratch_folder() as second:
            assert first.is_dir()
        assert not second.exists()
    assert list(temp.rglob("*")) == [own.parent, own]
