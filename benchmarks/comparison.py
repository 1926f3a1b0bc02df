"""One row of the table of speeds, and the clock behind it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """The same work done by cabcast and by a peer. `target` is the least ratio that we aim for."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def judge_memory(megabytes: int, target: int) -> str:
    return f"{megabytes:,} MB; the target is under {target:,}" + ", missed" * (megabytes >= target)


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
