"""What a job is, whichever engine runs it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from cabcast.core.serialization import Arrays
from cabcast.filesystem import Location

Plan = TypeVar("Plan")
Split = TypeVar("Split")


@dataclass(frozen=True)
class Record:
    """What a map or a reduce emits. Hadoop shows the maps' tallies as counters."""

    key: str
    arrays: Arrays
    tally: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FileRange:
    """The bytes of a file from `start` up to `stop`."""

    url: str
    start: int
    stop: int


@dataclass(frozen=True)
class Job(Generic[Plan, Split]):
    """One map call for each split, then one reduce call for each key.

    `plan` and the splits are small descriptions that msgspec can turn into JSON, never the data.
    `map` and `reduce` are module-level functions with annotated parameters, so that another
    machine can import them and rebuild their arguments. A map may run more than once.
    The reduce gets a key's records in the order of their splits.
    `find_input` names what a split reads, so that a cluster can run its map where that lies.
    """

    name: str
    plan: Plan
    splits: Sequence[Split]
    map: Callable[[Plan, Split], Record]
    reduce: Callable[[Plan, Sequence[Record]], Record]
    find_input: Callable[[Plan, Split], FileRange] | None = None


class Engine(Protocol):
    split_bytes: int  # how much of a file is worth a task of its own

    def run(self, job: Job[Plan, Split]) -> dict[str, Record]:
        """The reduce's record for each key that the maps emitted."""

    def scratch(self) -> AbstractContextManager[Location]:
        """A folder that the tasks can read and write, deleted when the block ends."""

    def can_read(self, file: Location) -> bool:
        """Whether tasks can read the file where it is."""

    def choose_split_bytes(self, input_bytes: int) -> int:
        """For a job whose maps stream their input."""


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones in place of asking the
    kernel for fresh pages for each array. See M_MMAP_THRESHOLD in mallopt(3)."""
    bytes(31 << 20)
