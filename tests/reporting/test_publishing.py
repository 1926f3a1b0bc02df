import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import cabcast
from tests.store.test_readers import RUN_EACH
from tests.support.reports import read_prose
from tests.support.track_records import start_fleet


@pytest.mark.slow
def test_a_read_only_store_gives_its_report():
    with tempfile.TemporaryDirectory() as name:  # another user cannot enter pytest's
        folder = Path(name)
        folder.chmod(0o777)
        root = start_fleet(cabcast.Store(folder / "cabcast-store")).root.path
        files = sorted(root.rglob("*"))
        for file in [root, *files]:
            file.chmod(0o555 if file.is_dir() else 0o444)
        command = [sys.executable, "-c", RUN_EACH, "report"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        assert "The report is not kept in the store, which is read-only." in done.stderr
        assert "much like a usual week" in read_prose(folder / "report.html")
        assert sorted(root.rglob("*")) == files
