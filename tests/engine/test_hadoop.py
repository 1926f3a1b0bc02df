"""What the Hadoop engine does without a cluster. tests/hadoop runs it on a real one."""

import pytest

from cabcast import CabcastError
from cabcast.engine import Record, choose_engine
from cabcast.engine.hadoop.driver import reconcile
from cabcast.engine.hadoop.messages import Envelope, decode_job, encode_job
from cabcast.engine.hadoop.settings import choose_settings
from tests.support.toy_jobs import make_job

JOB = make_job("folder", splits=3)


def serialized(splits, rows):
    return Envelope("key", Record("key", {}), splits, {"rows": rows})


def test_a_job_is_rebuilt_from_json():
    job = decode_job(encode_job(JOB))
    assert (job.plan, job.splits, job.map, job.reduce) == (JOB.plan, [0, 1, 2], JOB.map, JOB.reduce)


@pytest.mark.parametrize(
    ("results", "counters", "problem"),
    [
        ([serialized([0, 2], 5)], None, r"of the splits \[0, 2\]"),
        (
            [serialized([0, 1], 5), serialized([1, 2], 4)],
            {"rows": 9},
            r"of the splits \[0, 1, 1, 2\]",
        ),
        ([serialized([0, 2], 5), serialized([1], 4)], {"rows": 13}, "Hadoop counted {'rows': 13}"),
    ],
)
def test_results_that_lose_or_repeat_anything_are_refused(results, counters, problem):
    with pytest.raises(CabcastError, match=problem):
        reconcile(JOB, results, counters)


def test_a_machine_without_hadoop_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path))
    with pytest.raises(CabcastError, match=r"no `hadoop` command.*HADOOP_HOME"):
        choose_engine("hadoop")


def test_python_gets_most_of_a_container_whatever_the_cluster_gives_java(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("CABCAST_HADOOP_SETTINGS", "-Dmapreduce.job.queuename='a b'")
    (tmp_path / "mapred-site.xml").write_text(
        '<configuration><property name="mapreduce.map.memory.mb" value="6144"/>'
        '<property name="mapreduce.map.java.opts" value="-Dkept=1 -Xmx5g"/>'
        '<property name="mapreduce.reduce.memory.mb" value="1024"/></configuration>'
    )
    settings = choose_settings()
    assert settings["mapreduce.map.java.opts"].startswith("-Dkept=1 -Xmx5g -Xms64m -Xmx2048m")
    assert settings["mapreduce.reduce.memory.mb"] == "3072"
    assert settings["mapreduce.job.queuename"] == "a b"
    monkeypatch.setenv("CABCAST_HADOOP_SETTINGS", "analytics")
    with pytest.raises(CabcastError, match="NAME=VALUE"):
        choose_settings()
