"""What the Hadoop engine does without a cluster. tests/hadoop runs it on a real one."""

import msgspec
import pytest

from cabcast import CabcastError
from cabcast.engine import choose_engine
from cabcast.engine.hadoop.driver import reconcile
from cabcast.engine.hadoop.messages import JobSpec, SerializedRecord
from tests.support.toy_jobs import make_job

JOB = make_job("folder", splits=3)


def serialized(splits, rows):
    return SerializedRecord("key", b"", {}, splits, {"rows": rows})


def test_a_job_is_rebuilt_from_json():
    sent = msgspec.json.encode(JobSpec.describe(JOB))
    job = msgspec.json.decode(sent, type=JobSpec).rebuild()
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
