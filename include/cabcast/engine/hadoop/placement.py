"""Deals a job's splits to its map tasks, and names the nodes on which each should run."""

import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from cabcast.engine.job import Job
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs.location import HdfsLocation


@dataclass
class Share:
    """Some splits, their bytes, and how many of those each host holds."""

    splits: list[int] = field(default_factory=list)
    size: int = 0
    held: Counter[str] = field(default_factory=Counter)

    @property
    def hosts(self) -> list[str]:
        """Those that hold the most."""
        most = max(self.held.values(), default=0)
        return sorted(host for host, size in self.held.items() if size == most)

    def add(self, other: Self) -> None:
        self.splits = sorted(self.splits + other.splits)
        self.size += other.size
        self.held += other.held


def locate_splits(job: Job) -> list[Share]:
    """A share for each split. Those that name no input count as equal."""
    if job.find_input is None:
        return [Share([number], 1) for number in range(len(job.splits))]
    shares = []
    for number, split in enumerate(job.splits):
        read = job.find_input(job.plan, split)
        file, share = locate(read.url), Share([number], read.stop - read.start)
        if isinstance(file, HdfsLocation):
            share.held = file.count_bytes_by_host(read.start, read.stop)
        shares.append(share)
    return shares


def deal_splits(splits: Sequence[Share], most_tasks: int) -> list[Share]:
    """Largest first. A split joins the task with room whose hosts hold most of its bytes, unless
    a new task would do better. Where none has room, it goes to the least busy."""
    tasks = [Share() for _ in range(min(len(splits), most_tasks))]
    fair = sum(split.size for split in splits) / len(tasks)

    def rank(task: Share, split: Share) -> tuple[bool, int, int]:
        if not task.splits:
            return False, -max(split.held.values(), default=0), 1
        nearby = max((split.held[host] for host in task.hosts), default=0)
        is_full = task.size + split.size / 2 > fair
        return (True, 0, task.size) if is_full else (False, -nearby, 0)

    for split in sorted(splits, key=lambda split: -split.size):
        min(tasks, key=lambda task: rank(task, split)).add(split)
    return [task for task in tasks if task.splits]


def write_opaque_splits(tasks: Sequence[Share]) -> bytes:
    """Pydoop's file: a count, then a BytesWritable for each task.

    Its first line is for YARN (see hadoop/install-pydoop), and its second for the task.
    """
    texts = [
        f"{' '.join(['hosts', *task.hosts])}\n{' '.join(map(str, task.splits))}".encode()
        for task in tasks
    ]
    return struct.pack(">i", len(texts)) + b"".join(struct.pack(">i", len(t)) + t for t in texts)


def read_split_numbers(opaque_split: bytes) -> list[int]:
    return [int(word) for word in opaque_split.rpartition(b"\n")[2].split()]
