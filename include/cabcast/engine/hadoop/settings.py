"""The Hadoop settings of every job, on top of the cluster's own."""

import os
import shlex

from cabcast.core.errors import CabcastError
from cabcast.filesystem.hdfs.site import read_site

PYTHON_IS_SHARED = "cabcast.python.is-shared"

_REDUCE_START = "mapreduce.job.reduce.slowstart.completedmaps"
_MIN_MB = {"map": 2048, "reduce": 3072}
_MAX_MAP_TASKS = 64
# By default a JVM reserves so much address space that YARN's check of virtual memory kills it.
_SMALL_JVM = "-XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m"
_QUICK_START = "-XX:TieredStopAtLevel=1"


def choose_settings() -> dict[str, str]:
    asked = _read_asked()
    site = read_site("yarn") | read_site("mapred") | asked
    master = site.get("yarn.app.mapreduce.am.command-opts", "-Xmx1024m")
    settings = {
        "yarn.app.mapreduce.am.command-opts": f"{master} {_SMALL_JVM} {_QUICK_START}",
        "mapreduce.job.maps": site.get("mapreduce.job.maps", str(_MAX_MAP_TASKS)),
        PYTHON_IS_SHARED: site.get(PYTHON_IS_SHARED, "false"),
        # The reduce's container and JVM then start while the maps work.
        _REDUCE_START: site.get(_REDUCE_START, "0"),
        "mapreduce.task.io.sort.mb": "32",
        # By default the master and the client poll once a second, or less often.
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": "100",
        "mapreduce.client.progressmonitor.pollinterval": "100",
        "mapreduce.client.completion.pollinterval": "100",
    }
    for kind, least in _MIN_MB.items():
        # A cluster gives the JVM most of a container. Here Python does the work, and needs that.
        memory, options = f"mapreduce.{kind}.memory.mb", f"mapreduce.{kind}.java.opts"
        given = site.get(memory, "")
        megabytes = max(least, int(given)) if given.isdecimal() else least
        usual = site.get(options, site.get("mapred.child.java.opts", ""))
        settings[memory] = str(megabytes)
        settings[options] = f"{usual} -Xms64m -Xmx{megabytes // 3}m {_SMALL_JVM}"
    if site.get("yarn.resourcemanager.ha.enabled", "").lower() != "true":
        # With none to fail over to, the client would retry a dead one for a quarter of an hour.
        settings["yarn.resourcemanager.connect.max-wait.ms"] = "15000"
        settings["yarn.resourcemanager.connect.retry-interval.ms"] = "5000"
    return settings | asked


def _read_asked() -> dict[str, str]:
    text = os.environ.get("CABCAST_HADOOP_SETTINGS", "")
    try:
        return dict(word.removeprefix("-D").split("=", 1) for word in shlex.split(text))
    except ValueError:
        raise CabcastError(
            f"CABCAST_HADOOP_SETTINGS is {text!r}. Write it as NAME=VALUE with spaces between, "
            "such as: mapreduce.job.queuename=analytics mapreduce.job.maps=16"
        ) from None
