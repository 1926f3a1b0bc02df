"""The rows of the two tables of speeds, and the clock behind them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """The same work done by cabcast and by a peer."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass(frozen=True)
class Timing:
    """A whole command, and perhaps the same work from Python and as a task in Airflow."""

    work: str
    seconds: float
    megabytes: int
    python_seconds: float | None = None
    task_seconds: float | None = None


def time_median(work: Callable[[], object], repeats: int = 3) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def run_command(*arguments: object) -> tuple[float, int]:
    """Run `python ARGUMENTS`, and give its seconds and its peak memory in MB."""
    command = [sys.executable, *map(str, arguments)]
    peak = subprocess.run(
        [sys.executable, "-S", "-c", _REPORT_PEAK, *command], capture_output=True, text=True
    )
    if peak.returncode:
        raise RuntimeError(peak.stderr)
    seconds, kilobytes = peak.stdout.split()
    return float(seconds), int(kilobytes) >> 10


def run_cabcast(*arguments: object) -> tuple[float, int]:
    return run_command("-m", "cabcast", *arguments)


# A child's peak starts at its parent's size, so a small process stands between.
_REPORT_PEAK = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
