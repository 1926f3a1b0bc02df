"""Files on their way to and from a file system that is not this machine's."""

import os
import subprocess
import sys
import tempfile

import numpy as np

from cabcast.core.counts import Counts
from cabcast.filesystem.local import LocalLocation
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.merge import handover

KILLED_WHILE_WRITING = """
import os, types
from cabcast.ingestion.merge.handover import writing
with writing(types.SimpleNamespace(is_local=False, name="rows")):
    os._exit(0)
"""


def test_rows_come_back_as_they_were_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(LocalLocation, "is_local", False)
    rows = Counts(("a", "b"), np.array([1, 0]), np.array([300, 600]), np.array([4, 5]))
    loaded = handover.load_rows(handover.save_rows(LocalLocation(tmp_path / "rows"), rows), Counts)
    np.testing.assert_equal(vars(loaded), vars(rows))


def test_the_next_command_deletes_what_a_killed_task_was_writing(tmp_path, monkeypatch):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], env=environment, check=True)
    assert list(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder():
        pass
    assert not list(tmp_path.iterdir())
