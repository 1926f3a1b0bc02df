"""Runs one Pydoop job on YARN, and kills it if the driver is interrupted."""

import importlib.util
import logging
import os
import re
import shlex
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cabcast.core.errors import OutageError
from cabcast.engine.hadoop.messages import COUNTER_GROUP
from cabcast.engine.hadoop.settings import choose_settings
from cabcast.filesystem.hdfs.access import Access, name_principal
from cabcast.filesystem.hdfs.site import find_hadoop, read_site

log = logging.getLogger(__name__)

_SUBMITTER = "it.crs4.pydoop.mapreduce.pipes.Submitter"
_YARN_COMMAND = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
_KILL_SECONDS = 30
_REMINDER_SECONDS = 60
# One BLAS thread keeps sums in the local engine's order. Each further thread, and each of Arrow's
# own allocators, would reserve address space that YARN counts against the container.
_TASK_VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
# A task can write neither beside its Python nor to a home. This is its user's folder on the node.
_KEEP_KERNELS = "export NUMBA_CACHE_DIR=${NUMBA_CACHE_DIR:-${LOCAL_USER_DIRS%%,*}/cabcast-numba}"
# Blank lines, routine logging, Java's stack frames, and what follows from the launcher's signal.
_NOISE = re.compile(r"^\s*$| (INFO|WARN) |^\s+(at|\.\.\.) |^log4j:|prelaunch.err|defined signal 1")


@dataclass
class ClientLog:
    """What Hadoop's client printed about a job."""

    application: str | None = None
    has_started: bool = False
    counters: dict[str, int] | None = None
    maps: int = 0
    local_maps: int = 0  # Hadoop's DATA_LOCAL_MAPS
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=60))
    _counter_group: str = ""

    def read(self, line: str) -> None:
        if found := re.search(r"Submitting tokens for job: job_(\w+)", line):
            self.application = f"application_{found[1]}"
        elif "running in uber mode" in line:
            self.has_started = True
        elif re.search(r"Counters: [1-9]", line):
            self.counters = {}
        elif self.counters is not None and line.startswith("\t"):
            name, is_counter, count = line.strip().rpartition("=")
            if not is_counter:
                self._counter_group = count
            elif self._counter_group == COUNTER_GROUP:
                self.counters[name] = int(count)
            elif name == "Launched map tasks":
                self.maps = int(count)
            elif name == "Data-local map tasks":
                self.local_maps = int(count)
        elif not _NOISE.search(line):
            self.last_lines.append(line.rstrip())


def find_tools() -> tuple[Path, Path]:
    """The `hadoop` command and Pydoop's jar."""
    hadoop, pydoop = find_hadoop(), importlib.util.find_spec("pydoop")
    if hadoop is None:
        raise OutageError(
            "The hadoop engine found no `hadoop` command. Run `make hadoop-up`, or set HADOOP_HOME "
            "and HADOOP_CONF_DIR to those of your cluster."
        )
    if pydoop is None or pydoop.origin is None:
        raise OutageError(
            f"The hadoop engine needs Pydoop. Run `make hadoop-up`, or `hadoop/install-pydoop "
            f"{sys.executable}` in cabcast's source."
        )
    return hadoop, Path(pydoop.origin).with_name("pydoop.jar")


def write_launcher(
    module: str, user: str, python: str = sys.executable, variables: Mapping[str, str] = {}
) -> bytes:
    """The program that Pipes starts on a node."""
    variables = {**_TASK_VARIABLES, "HADOOP_USER_NAME": user, **variables}
    if search_path := os.environ.get("PYTHONPATH"):
        variables["PYTHONPATH"] = search_path
    words = ["env", *(f"{name}={text}" for name, text in variables.items()), python, "-m", module]
    # The JVM would wait until the time-out for a Python that dies before it connects. Ended by
    # this signal, it fails at once, and YARN reports the end of its standard error.
    return f"#!/bin/bash\n{_KEEP_KERNELS}\n{shlex.join(words)} || kill -USR1 $PPID\n".encode()


def run_pipes(
    arguments: Sequence[str], settings: Mapping[str, str], user: str, access: Access | None = None
) -> ClientLog:
    """Submit a job and wait for it. `pydoop submit` does the same through two more JVMs."""
    hadoop, jar = find_tools()
    options = [f"-D{name}={value}" for name, value in (choose_settings() | dict(settings)).items()]
    classpath = [str(jar), os.getenv("HADOOP_CLASSPATH")]
    environment = os.environ | {
        "HADOOP_CLASSPATH": os.pathsep.join(filter(None, classpath)),
        "HADOOP_ROOT_LOGGER": "INFO,console",
        "HADOOP_USER_NAME": user,
        **(_describe_login(access) if access else {}),
    }
    client_log = ClientLog()
    reminder = threading.Timer(_REMINDER_SECONDS, _mention_wait, [client_log])
    with subprocess.Popen(
        [hadoop, _SUBMITTER, *options, "-libjars", jar.as_uri(), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as client:
        assert client.stdout
        try:
            reminder.start()
            for line in client.stdout:
                log.debug("%s", line.rstrip())
                client_log.read(line)
        except BaseException:
            client.kill()
            for line in client.stdout:
                client_log.read(line)
            if client_log.application:
                _kill(hadoop, client_log.application, environment)
            raise
        finally:
            reminder.cancel()
    return client_log


def _describe_login(access: Access) -> dict[str, str]:
    """The variables with which Hadoop's client logs in as this process does."""
    if read_site("core").get("hadoop.security.authentication", "").lower() != "kerberos":
        return {}
    # Asked even without a keytab, so that an expired ticket is reported before a JVM starts.
    principal = name_principal(access)
    variables = {"KRB5KEYTAB": access.keytab, "KRB5PRINCIPAL": principal} if access.keytab else {}
    if access.ticket_cache:
        variables["KRB5CCNAME"] = access.ticket_cache
    if access.krb5_conf:
        option = f"-Djava.security.krb5.conf={access.krb5_conf.partition(os.pathsep)[0]}"
        variables["HADOOP_OPTS"] = f"{option} {os.getenv('HADOOP_OPTS', '')}"
    return variables


def _mention_wait(client_log: ClientLog) -> None:
    if client_log.application is None:
        log.warning("YARN has not taken the job yet. Is a ResourceManager active?")
    elif not client_log.has_started:
        log.warning(
            "%s is still waiting for room on YARN. Is the queue full, or no NodeManager up?",
            client_log.application,
        )


def _kill(hadoop: Path, application: str, environment: Mapping[str, str]) -> None:
    log.info("Killing %s", application)
    try:
        subprocess.run(
            [hadoop, _YARN_COMMAND, "application", "-kill", application],
            env=environment,
            capture_output=True,
            timeout=_KILL_SECONDS,
            check=True,
            start_new_session=True,  # Out of the reach of a second Ctrl-C.
        )
    except subprocess.SubprocessError:
        log.warning("It may still be running. End it with: yarn application -kill %s", application)
