"""The driver's side: puts a job on HDFS, runs it, and checks what comes back."""

import contextlib
import functools
import logging
import os
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.serialization import deserialize
from cabcast.engine.hadoop import messages, pipes, placement
from cabcast.engine.hadoop.environment import publish_environment
from cabcast.engine.hadoop.messages import Envelope, Failure
from cabcast.engine.hadoop.settings import PYTHON_IS_SHARED, choose_settings
from cabcast.engine.job import Job, Plan, Record, Split
from cabcast.filesystem import Location, locate
from cabcast.filesystem.hdfs.access import CA_VARIABLE, NO_CA, find_access
from cabcast.filesystem.hdfs.errors import HdfsError
from cabcast.filesystem.hdfs.location import HdfsLocation
from cabcast.filesystem.hdfs.site import is_same_cluster
from cabcast.filesystem.location import PARTIAL_PREFIX

log = logging.getLogger(__name__)

_UNUSED_SECONDS = 7 * DAY_SECONDS
_OURS = re.compile(r"\w+-[0-9a-f]{16,32}")
_TASK_MODULE = "cabcast.engine.hadoop.task"


class HadoopEngine:
    """Runs jobs on the cluster whose HDFS holds `home`, or else on the default one.

    A job's files lie in the user's HDFS folder, not in the store, so that no name that a user
    chose is ever parsed by Hadoop.
    """

    split_bytes = 128 << 20  # HDFS's usual block

    def __init__(self, home: Location | None = None) -> None:
        pipes.find_tools()
        self._cluster = home if isinstance(home, HdfsLocation) else HdfsLocation.parse("hdfs:///")

    def choose_split_bytes(self, input_bytes: int) -> int:
        return self.split_bytes

    def run(self, job: Job[Plan, Split]) -> dict[str, Record]:
        if not job.splits:
            return {}
        with self.scratch() as folder:
            started = time.monotonic()
            client_log = self._submit(job, folder)
            # Not by the client's exit status, which can be 0 after a failure and 1 after a success.
            if not (folder / "output" / "_SUCCESS").exists():
                raise _explain_failure(job.name, folder, client_log)
            files = sorted(_list_finished(folder / messages.RESULTS), key=lambda f: int(f.name))
            results = [deserialize(file.read_bytes(), Envelope) for file in files]
        reconcile(job, results, client_log.counters)
        seconds = time.monotonic() - started
        log.info("%s: %s took %.0f s", job.name, client_log.application, seconds)
        if job.find_input and client_log.counters is not None:
            log.info("%d of %d maps ran beside their data", client_log.local_maps, client_log.maps)
        return {result.shuffle_key: result.record for result in results}

    @contextlib.contextmanager
    def scratch(self) -> Iterator[HdfsLocation]:
        folder = self._work / f"job-{uuid.uuid4().hex}"
        try:
            yield folder
        finally:
            with contextlib.suppress(HdfsError):
                folder.remove()

    def can_read(self, file: Location) -> bool:
        """A task's token is good for one cluster."""
        ours = self._cluster.address
        return isinstance(file, HdfsLocation) and is_same_cluster(file.address, ours)

    @functools.cached_property
    def _work(self) -> HdfsLocation:
        work = self._cluster.make_private_folder(".cabcast")
        for left in work.children():  # By drivers that were killed, and by earlier versions.
            with contextlib.suppress(FileNotFoundError):
                if _OURS.fullmatch(left.name) and time.time() - left.modified() > _UNUSED_SECONDS:
                    left.remove()
        return work

    def _provide_python(self) -> tuple[str, dict[str, str]]:
        """The tasks' Python, and the settings that bring it to their nodes."""
        if python := os.environ.get("CABCAST_HADOOP_PYTHON"):
            return python, {}
        if url := os.environ.get("CABCAST_HADOOP_ENVIRONMENT"):
            archive = locate(url)
            if archive.is_local or not (self._cluster / str(archive.path)).exists():
                raise CabcastError(
                    f"CABCAST_HADOOP_ENVIRONMENT is {url}, and the cluster has no such file. Put "
                    "the archive on its HDFS, and name it as hdfs:///PATH."
                )
        elif choose_settings()[PYTHON_IS_SHARED] == "true":
            return sys.executable, {}
        else:
            archive = publish_environment(self._work)
        link = f"{quote(str(archive.path))}#python"
        return "python/bin/python", {"mapreduce.job.cache.archives": link}

    def _submit(self, job: Job[Plan, Split], folder: HdfsLocation) -> pipes.ClientLog:
        user, access = self._work.parent.name, find_access(self._cluster.address)
        python, settings = self._provide_python()
        # Each task costs a JVM and a Python, so it takes several splits.
        most_tasks = int(choose_settings()["mapreduce.job.maps"])
        tasks = placement.deal_splits(placement.locate_splits(job), most_tasks)
        spec, splits = messages.encode_job(job), placement.write_opaque_splits(tasks)
        files = {messages.JOB_SPEC: spec, "splits": splits}
        variables = {CA_VARIABLE: "ca.pem" if access.ca else NO_CA} if folder.is_tls else {}
        if folder.is_tls and access.ca:
            files["ca.pem"] = Path(access.ca).read_bytes()
            settings["mapreduce.job.cache.files"] = f"{folder.path}/ca.pem"
        files["task.sh"] = pipes.write_launcher(_TASK_MODULE, user, python, variables)
        for name, content in files.items():
            with (folder / name).create() as file:
                file.write(content)
        settings |= {
            # Hadoop would expand a ${...} in a setting.
            "mapreduce.job.name": quote(f"cabcast {job.name}", safe=" "),
            messages.FOLDER_SETTING: quote(str(folder)),
            "pydoop.mapreduce.pipes.externalsplits.uri": f"{folder.path}/splits",
            "mapreduce.fileoutputcommitter.marksuccessfuljobs": "true",
        }
        arguments = ["-program", f"{folder.path}/task.sh", "-output", f"{folder.path}/output"]
        return pipes.run_pipes(arguments, settings, user, access)


def reconcile(job: Job, results: list[Envelope], counters: dict[str, int] | None) -> None:
    """Refuse results unless each split went in once, and Hadoop counted what the reduces saw.

    Hadoop's counters are None where the client missed them and no history server keeps them.
    """
    used = sorted(number for result in results for number in result.splits)
    seen = sum((Counter(result.counters) for result in results), Counter[str]())
    if used != list(range(len(job.splits))):
        problem = f"it has {len(job.splits)} splits, but its results are of the splits {used}"
    elif counters is not None and Counter(counters) != seen:
        problem = f"Hadoop counted {counters}, but its results hold {dict(seen)}"
    else:
        return
    raise OutageError(f"The {job.name} job's results were not used: {problem}. Run it again.")


def _list_finished(folder: Location) -> list[Location]:
    return [file for file in folder.children() if not file.name.startswith(PARTIAL_PREFIX)]


def _explain_failure(name: str, folder: Location, client_log: pipes.ClientLog) -> CabcastError:
    notes = _list_finished(folder / messages.FAILURES)
    said = "\n".join(dict.fromkeys(client_log.last_lines))
    if notes:
        # An attempt's name ends in its number: the task that ran out of attempts has the highest.
        note = max(notes, key=lambda file: int(file.name.rpartition("_")[2]))
        failure = msgspec.json.decode(note.read_bytes(), type=Failure)
        if failure.is_mistake:
            return CabcastError(failure.text)
        said = failure.text
    elif re.search("taskTimedOut: true|Timed out after", said):
        said = f"A task timed out: it did nothing for longer than mapreduce.task.timeout.\n{said}"
    elif re.search("beyond .* memory limit", said):
        said = f"A task needs more memory. Raise it in CABCAST_HADOOP_SETTINGS.\n{said}"
    elif client_log.application is None and "ConnectException" in said:
        return OutageError(
            "YARN is down or out of reach. Start it (`make hadoop-up` starts the one-node "
            f"cluster), or check HADOOP_CONF_DIR. Hadoop said:\n{said}"
        )
    where = client_log.application or "it was not submitted"
    return OutageError(f"The {name} job failed on Hadoop ({where}):\n{said}")
