"""Commands that only read, on a store that is read-only or that another command is writing."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import cabcast
from cabcast.store import paths
from tests.support.towns import simulate_trips

# In one process, since each start costs more than its command.
RUN_EACH = """
import os, shutil, sys
from cabcast.cli import main

def run_each(store):
    for command in sys.argv[1:]:
        main(["--store", store, *command.format(os.getuid()).split()], standalone_mode=False)

if os.geteuid() == 0 and not os.stat("cabcast-store").st_mode & 0o200:
    # Root may write anywhere. It first loads the modules, which another user may not reach.
    run_each(shutil.copytree("cabcast-store", "copy"))
    os.setgid(65534)
    os.setuid(65534)
run_each("cabcast-store")
"""
COMMANDS = [
    "status",
    "demand",
    "models",
    "scores",
    "forecast",
    "roster",
    "report -o {}.html",
    "nowcast",
    "moves cabs.csv",
    "validate --from 2022-02-05 --model gp",
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    store = cabcast.Store(tmp_path_factory.mktemp("readers"))
    cabcast.ingest(store, simulate_trips("2022-01-01", "2022-02-10", 100))
    cabcast.train(store, model="gp")
    cabcast.forecast(store, days=1)
    cabcast.ingest(store, simulate_trips("2022-02-10", "2022-02-11", 100, seed=1))
    return store.root.path


@pytest.fixture
def store(trained):
    """In a folder that another user can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        (Path(folder) / "cabs.csv").write_text("zone,cabs\nport,9\n")
        yield cabcast.Store(shutil.copytree(trained, Path(folder) / "cabcast-store"))


def run_commands(store):
    done = subprocess.run(
        [sys.executable, "-c", RUN_EACH, *COMMANDS],
        cwd=store.root.path.parent,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.slow
def test_they_work_on_a_read_only_store(store):
    files = sorted(store.root.path.rglob("*"))
    for file in [store.root.path, *files]:
        file.chmod(0o555 if file.is_dir() else 0o444)
    said = run_commands(store)
    assert "The forecast is not kept in the store, which is read-only." in said
    assert sorted(store.root.path.rglob("*")) == files


@pytest.mark.slow
def test_they_do_not_wait_for_a_writer_who_then_publishes_what_they_made(store):
    with store.writing():
        run_commands(store)
    cabcast.ingest(store, simulate_trips("2022-02-11", "2022-02-13", 100, seed=2))
    assert cabcast.scores(store)["days"].tolist() == [2, 1]
    assert len(store.read(lambda snapshot: snapshot.list_files("validations"))) == 1


def test_what_was_left_for_a_writer_that_fails_is_published_by_the_next(tmp_path):
    store = cabcast.Store(tmp_path)

    def fail():
        with store.writing():
            store.keep("reports/a.html", b"a\nb", "The report")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    own = tmp_path / paths.DEFERRED / "bills.deferred"
    own.write_text("the user's own")
    assert not store.catalog().checksums
    store.keep("reports/b.html", b"c", "The report")
    kept = store.read(lambda snapshot: list(map(snapshot.read, snapshot.list_files("reports"))))
    assert kept == [b"a\nb", b"c"]
    assert list(own.parent.iterdir()) == [own]
