"""The engine on a small job whose tasks misbehave."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import threading
import uuid
from pathlib import Path

import numpy as np
import pytest

from cabcast import CabcastError
from cabcast.engine import LocalEngine
from cabcast.engine.hadoop import driver
from cabcast.filesystem.hdfs.site import find_hadoop, find_site_folder
from tests.support.hdfs import list_applications, wait_until
from tests.support.toy_jobs import make_job

pytestmark = pytest.mark.hadoop


@pytest.fixture(autouse=True)
def toy_jobs_on_the_nodes(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


@pytest.fixture
def impatient_cluster(tmp_path, monkeypatch):
    """Allows a task five seconds of silence."""
    site = shutil.copytree(find_site_folder(), tmp_path / "site") / "mapred-site.xml"
    settings = {
        "mapreduce.task.timeout": 5000,
        "mapreduce.task.timeout.check-interval-ms": 200,
    }
    added = "".join(f'<property name="{name}" value="{n}"/>' for name, n in settings.items())
    site.write_text(site.read_text().replace("</configuration>", f"{added}</configuration>"))
    monkeypatch.setenv("HADOOP_CONF_DIR", str(site.parent))


def test_a_killed_map_and_hostile_names_change_nothing(engine, folder, tmp_path, monkeypatch):
    name = f"$(touch {tmp_path}/ran) `touch {tmp_path}/ran` ${{user.name}} -Dx=y,'\"<a>"
    keys = (name, "tab\tand\nline = 7", "Zürich")
    counters, reconcile = [], driver.reconcile
    monkeypatch.setattr(driver, "reconcile", lambda *a: (counters.append(a[2]), reconcile(*a)))
    place = folder / name.replace("/", "|")

    got = engine.run(make_job(place, 7, keys, fault="killed once", name=name))

    expected = LocalEngine().run(make_job(tmp_path, 7, keys))
    assert list(got) == list(expected)
    for key, record in expected.items():
        np.testing.assert_equal(vars(got[key]), vars(record))
    assert (place / "began-3").read_bytes() == b"again"
    assert counters[0]["rows_read"] == sum(range(10, 17))
    assert not (tmp_path / "ran").exists()


class TestAFailedTask:
    def test_gives_its_traceback(self, engine, folder):
        with pytest.raises(CabcastError, match=r"(?s)toy job failed.*in map_number.*StopIteration"):
            engine.run(make_job(folder, 1, fault="bug"))

    def test_gives_a_mistake_as_it_is(self, engine, folder):
        with pytest.raises(CabcastError, match=r"^trips.csv has no zones. Name them with --zone.$"):
            engine.run(make_job(folder, 1, fault="mistake"))

    def test_names_a_python_that_the_node_lacks(self, engine, folder, monkeypatch):
        monkeypatch.setenv("CABCAST_HADOOP_PYTHON", "/no such/python")
        with pytest.raises(CabcastError, match=r"/no such/python.*No such file"):
            engine.run(make_job(folder, 1))

    def test_times_out_if_it_hangs(self, engine, folder, impatient_cluster):
        with pytest.raises(CabcastError, match="A task timed out"):
            engine.run(make_job(folder, 1, fault="hang"))
        assert (folder / "began-0").exists()


def test_a_running_job_listens_only_on_loopback_and_ctrl_c_kills_it(engine, folder):
    name, listeners = uuid.uuid4().hex, []

    def look_then_interrupt():
        try:
            wait_until((folder / "began-0").exists)
            listeners.extend(list_listeners())
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=look_then_interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        engine.run(make_job(folder, 1, fault="hang", name=name))

    assert [application["state"] for application in list_applications(name)] == ["KILLED"]
    classes = {"NameNode", "DataNode", "ResourceManager", "NodeManager", "MRAppMaster", "YarnChild"}
    assert {main for main, _ in listeners} == classes
    assert {host for _, host in listeners} == {"127.0.0.1"}


def list_listeners():
    """The main class and the host of each socket on which a JVM of this installation listens."""
    table = subprocess.run(["ss", "-Hltunp"], check=True, capture_output=True, text=True).stdout
    for host, pid in re.findall(r'(\S+):\d+ +\S+ +users:\(\("java",pid=(\d+)', table):
        with contextlib.suppress(FileNotFoundError):
            command = Path("/proc", pid, "cmdline").read_text()
            if str(find_hadoop().resolve().parents[1]) in command:
                yield re.search(r"\0org\.apache\.hadoop\.[\w.]+\.(\w+)\0", command)[1], host
