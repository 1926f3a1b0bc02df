"""A cluster like a company's: the jobs equal the local engine's, whatever dies meanwhile."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from socket import gethostbyname

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.analytics.clustering.job import find_clusters
from cabcast.analytics.clustering.seeding import Search
from cabcast.engine import LocalEngine
from cabcast.engine.hadoop import HadoopEngine
from cabcast.filesystem.hdfs.errors import UnreachableError
from cabcast.filesystem.hdfs.session import Session
from cabcast.store import paths
from tests.cluster.site import CHECKOUT, NODES, WORKERS, name_host
from tests.support.hdfs import wait_until
from tests.support.logs import between, count_trips, read_counts, save, simulate_log
from tests.support.ports import check_refusals, list_listeners

LOG = simulate_log("2024-01-01", "2024-05-01", per_day=2000)

pytestmark = pytest.mark.cluster


@pytest.fixture
def export(tmp_path, monkeypatch):
    """A file of several splits."""
    monkeypatch.setattr(HadoopEngine, "split_bytes", 1 << 20)
    return save(LOG, tmp_path / "export.csv")


@pytest.fixture
def list_task_nodes(nodes, caplog):
    """The nodes on which the tasks of this test's jobs of that name ran."""
    caplog.set_level("INFO", "cabcast")
    return lambda name: set().union(
        *map(nodes.list_task_nodes, re.findall(rf"{name}.*: (application_\w+) took", caplog.text))
    )


def assert_holds_log(store):
    assert read_counts(cabcast.demand(store, every="5min")) == count_trips(LOG)


def wait_for_task(nodes, work):
    """A worker on which a task's Python is running, and not the job's master."""

    def find():
        assert not work.done(), work.result()
        for node in WORKERS:
            commands = " ".join(nodes.list_commands(node).values())
            if "cabcast.engine.hadoop.task" in commands and "MRAppMaster" not in commands:
                return node
        return None

    return wait_until(find, 600)


def test_the_nodes_see_only_hadoop_of_the_checkout(nodes):
    for node in NODES:
        seen = subprocess.check_output([*nodes.enter(node), "ls", "-A", CHECKOUT], text=True)
        assert seen.split() == [".services"]


def test_the_merge_and_training_rounds(nodes, folder, export, tmp_path, list_task_nodes):
    assert str(folder).startswith("swebhdfs://node1.cabcast.test:9871,node2.cabcast.test:9871/")
    stores = {"hadoop": folder, "local": tmp_path / "local"}
    for engine, store in stores.items():
        cabcast.ingest(store, export, engine=engine)
        cabcast.train(store, workers=5, rounds=2, combine="best", engine=engine)

    assert_holds_log(folder)
    pd.testing.assert_frame_equal(*(cabcast.forecast(s, days=14) for s in stores.values()))
    assert list_task_nodes("merge") == list_task_nodes("Training round") == set(WORKERS)
    check = "org.apache.hadoop.hdfs.tools.DFSck", str(folder.path)
    wait_until(lambda: "Average block replication:\t3.0" in nodes.administer(*check))


def test_maps_run_beside_their_blocks_and_read_them_there(
    nodes, folder, tmp_path, monkeypatch, caplog
):
    """Each file's only copy is on one worker. The job's own files are on all three."""
    caplog.set_level("INFO", "cabcast")
    # An early reduce would take all of one small node, and a spare attempt always runs elsewhere.
    settings = "mapreduce.job.reduce.slowstart.completedmaps=1 mapreduce.map.speculative=false"
    monkeypatch.setenv("CABCAST_HADOOP_SETTINGS", settings)
    edges = pairwise(pd.date_range("2024-01-01", "2024-05-01", periods=4).normalize())
    folder._client.make_folder(folder.path / "landing")
    for node, span in zip(WORKERS, edges, strict=True):
        file = save(between(LOG, *span), tmp_path / f"{node}.csv")
        put = "fs", "-Ddfs.replication=1", "-put", file, folder.path / "landing"
        nodes.administer(*put, node=node)
    logs = {node: nodes.folder / node / "datanode.log" for node in WORKERS}
    earlier = {node: len(log.read_text()) for node, log in logs.items()}

    cabcast.ingest(folder / "store", folder / "landing", engine="hadoop")

    assert_holds_log(folder / "store")
    assert "3 of 3 maps ran beside their data" in caplog.text
    for node, log in logs.items():
        readers = re.findall(r"([\d.]+) GET \S+op=OPEN", log.read_text()[earlier[node] :])
        assert set(readers) == {gethostbyname(name_host(host)) for host in (node, "driver")}


def test_k_means(folder, monkeypatch, list_task_nodes):
    for engine in (HadoopEngine, LocalEngine):
        monkeypatch.setattr(engine, "split_bytes", 1 << 18)
    random = np.random.default_rng(0)
    rows = random.normal(size=(60_000, 3)) + 6 * random.integers(2, size=(60_000, 3))
    there, here = (find_clusters(rows, Search(8, 8), e) for e in (HadoopEngine(), LocalEngine()))
    np.testing.assert_array_equal(there[1], here[1])
    np.testing.assert_array_equal(there[0].centres, here[0].centres)
    assert list_task_nodes("k-means") == set(WORKERS)


def test_a_large_file_in_an_erasure_coded_folder(nodes, folder):
    (folder / "readme").write_bytes(b"")
    admin = "org.apache.hadoop.hdfs.tools.ECAdmin"
    nodes.administer(admin, "-enablePolicy", "-policy", "XOR-2-1-1024k")
    nodes.administer(admin, "-setPolicy", "-policy", "XOR-2-1-1024k", "-path", str(folder.path))
    content = np.random.default_rng(0).bytes(70 << 20)
    (folder / "large").write_bytes(content)
    assert folder._client.describe(folder.path / "large")["ecPolicy"] == "XOR-2-1-1024k"
    with (folder / "large").open() as file:
        assert file.read() == content


def test_with_no_ticket_every_port_refuses(nodes, folder):
    def list_ports():
        for node in NODES:
            for main, host, port in list_listeners(nodes.folder, nodes.enter(node)):
                if host != "127.0.0.1":
                    yield main, name_host(node), port

    (folder / "file").write_bytes(b"secret")
    daemons = check_refusals(list_ports, folder / "file", nodes.ca)
    assert len({daemon for daemon in daemons if daemon[0] != "MRAppMaster"}) == 10


def test_the_active_namenode_dies_during_a_commit(nodes, folder, export, monkeypatch):
    """It replaces the catalog, and is killed before its reply arrives."""
    send, failover = Session.send, []

    def send_and_lose_reply(session, method, url, *arguments, **options):
        reply = send(session, method, url, *arguments, **options)
        target = options.get("params", {}).get("destination")
        if target == str(folder.path / paths.CATALOG) and not failover:
            dead, standby = nodes.kill_active("namenode")
            failover.extend([dead, pool.submit(nodes.promote, "namenode", standby)])
            raise UnreachableError(url)
        return reply

    monkeypatch.setattr(Session, "send", send_and_lose_reply)
    with ThreadPoolExecutor() as pool:
        cabcast.ingest(folder, export, engine="local")
    failover[1].result()
    assert_holds_log(folder)
    assert not (folder / paths.PENDING).exists()
    nodes.start(failover[:1], ["namenode"])


def test_the_active_resourcemanager_dies_during_a_merge(nodes, folder, export):
    with ThreadPoolExecutor() as pool:
        ingest = pool.submit(cabcast.ingest, folder, export, engine="hadoop")
        wait_for_task(nodes, ingest)
        dead, standby = nodes.kill_active("resourcemanager")
        nodes.promote("resourcemanager", standby)
        ingest.result()
    assert_holds_log(folder)
    nodes.start([dead], ["resourcemanager"])


def test_a_worker_dies_during_a_merge(nodes, folder, export):
    with ThreadPoolExecutor() as pool:
        ingest = pool.submit(cabcast.ingest, folder, export, engine="hadoop")
        worker = wait_for_task(nodes, ingest)
        nodes.kill_worker(worker)
        ingest.result()
    assert_holds_log(folder)
    nodes.start([worker], ["datanode", "nodemanager"])
