"""The engine on a small job whose tasks misbehave."""

import os
import signal
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cabcast import CabcastError
from cabcast.engine import LocalEngine
from cabcast.engine.hadoop import driver
from cabcast.engine.hadoop.environment import publish_environment
from cabcast.engine.hadoop.pipes import find_tools
from cabcast.filesystem.hdfs.site import find_site_folder
from tests.support import toy_jobs
from tests.support.hdfs import list_applications, run_hadoop, wait_until
from tests.support.ports import check_refusals, list_listeners
from tests.support.toy_jobs import make_job

pytestmark = pytest.mark.hadoop


@pytest.fixture(autouse=True)
def toy_jobs_on_the_nodes(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


@pytest.fixture
def impatient_cluster(monkeypatch):
    """Allows a task eight seconds of silence: its start counts as such."""
    settings = "mapreduce.task.timeout=8000 mapreduce.task.timeout.check-interval-ms=200"
    monkeypatch.setenv("CABCAST_HADOOP_SETTINGS", settings)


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


def test_python_is_sent_once_to_nodes_that_lack_it(engine, folder, monkeypatch, caplog):
    caplog.set_level("INFO", "cabcast")
    monkeypatch.setenv("CABCAST_HADOOP_SETTINGS", "cabcast.python.is-shared=false")
    archive = publish_environment(folder.make_private_folder(".cabcast"))
    caplog.clear()

    engine.run(make_job(folder, 1, fault="import all"))

    assert "Sending Python" not in caplog.text
    files = (folder / "loaded").read_bytes().decode().splitlines()
    assert any("/scipy/" in file for file in files)
    assert [file for file in files if f"/{archive.name}/" not in file] == [toy_jobs.__file__]
    count, cache = (folder / "compiled by the reduce").read_bytes().decode().split(maxsplit=1)
    assert (count, "/usercache/" in cache) == ("0", True)  # It found the map's kernel.


def test_an_environment_that_is_not_on_hdfs_is_refused(engine, folder, monkeypatch):
    for url in (__file__, str(folder / "python.tar")):
        monkeypatch.setenv("CABCAST_HADOOP_ENVIRONMENT", url)
        with pytest.raises(CabcastError, match="the cluster has no such file"):
            engine.run(make_job(folder, 1))


def test_only_cabcasts_own_unused_folders_are_cleared_away(engine, folder):
    work = folder.make_private_folder(".cabcast")
    old, new, other = (work / name for name in (f"job-{'a' * 32}", f"job-{'b' * 32}", "notes"))
    for each in (old, new, other):
        (each / "file").write_bytes(b"")
    run_hadoop("fs", "-touch", "-m", "-t", "20200101:000000", old.path, other.path)
    with engine.scratch():
        assert [each.exists() for each in (old, new, other)] == [False, True, True]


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


def test_a_running_job_lets_no_stranger_in_and_ctrl_c_kills_it(engine, folder):
    name, state = uuid.uuid4().hex, find_site_folder().parents[1]

    def look_then_interrupt():
        try:
            wait_until((folder / "began-0").exists)
            return check_refusals(lambda: list_listeners(state), folder / "began-0")
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with ThreadPoolExecutor() as pool:
        look = pool.submit(look_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            engine.run(make_job(folder, 1, fault="hang", name=name))
    listeners = look.result()

    assert [application["state"] for application in list_applications(name)] == ["KILLED"]
    classes = {"NameNode", "DataNode", "ResourceManager", "NodeManager", "MRAppMaster", "YarnChild"}
    assert {main for main, _ in listeners} == classes
    assert {host for _, host in listeners} == {"127.0.0.1"}


def test_pydoops_jar_loads_on_java_8():
    _, jar = find_tools()
    with zipfile.ZipFile(jar) as archive:
        classes = [archive.read(name) for name in archive.namelist() if name.endswith(".class")]
    java_8 = 52
    assert {int.from_bytes(content[6:8]) for content in classes} == {java_8}
