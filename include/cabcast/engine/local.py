"""The engine for one machine. It uses threads, since numpy and Arrow release the GIL."""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from threadpoolctl import threadpool_limits

from cabcast.core.progress import track
from cabcast.engine.job import Job, Plan, Record, Split, keep_freed_memory
from cabcast.filesystem import Location, locate
from cabcast.filesystem.scratch import scratch_folder


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalEngine:
    split_bytes = 32 << 20

    def choose_split_bytes(self, input_bytes: int) -> int:
        """A split for each core keeps all busy. More would only leave more to add up."""
        return max(self.split_bytes, -(-input_bytes // count_cores()))

    def run(self, job: Job[Plan, Split]) -> dict[str, Record]:
        keep_freed_memory()
        groups: dict[str, list[Record]] = defaultdict(list)
        # One BLAS thread for each task keeps the sums in one order on any number of cores.
        with threadpool_limits(1):
            with ThreadPoolExecutor(count_cores()) as pool:
                records = pool.map(partial(job.map, job.plan), job.splits)
                for record in track(records, job.name, len(job.splits)):
                    groups[record.key].append(record)
            return {key: job.reduce(job.plan, groups.pop(key)) for key in list(groups)}

    @contextmanager
    def scratch(self) -> Iterator[Location]:
        with scratch_folder() as folder:
            yield locate(folder)

    def can_read(self, file: Location) -> bool:
        return True
