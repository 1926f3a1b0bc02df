"""What the driver and the tasks send each other."""

import inspect
import pkgutil
import re
from collections.abc import Callable
from typing import Any, Self, get_type_hints

import msgspec

from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.engine.job import Job, Record

# The setting that gives the tasks the URL of the job's folder, and what lies in that folder.
FOLDER_SETTING = "cabcast.job.folder"
JOB_SPEC = "job.json"
RESULTS = "results"
FAILURES = "failures"

COUNTER_GROUP = "cabcast"


class JobSpec(msgspec.Struct, frozen=True):
    """A job: its functions by name, and their arguments still encoded."""

    map: str
    reduce: str
    plan: msgspec.Raw
    splits: list[msgspec.Raw]

    @classmethod
    def describe(cls, job: Job) -> Self:
        splits = [msgspec.Raw(msgspec.json.encode(split)) for split in job.splits]
        plan = msgspec.Raw(msgspec.json.encode(job.plan))
        return cls(_name_function(job.map), _name_function(job.reduce), plan, splits)

    def rebuild(self) -> Job:
        map_split, reduce = pkgutil.resolve_name(self.map), pkgutil.resolve_name(self.reduce)
        hints = get_type_hints(map_split)
        plan_type, split_type = (hints[name] for name in inspect.signature(map_split).parameters)
        plan = msgspec.json.decode(self.plan, type=plan_type)
        splits = [msgspec.json.decode(split, type=split_type) for split in self.splits]
        return Job(self.map, plan, splits, map_split, reduce)


class SerializedRecord(msgspec.Struct, frozen=True):
    """A record, with the splits that went into it and the sum of their maps' counters."""

    shuffle_key: str  # A reduce's record may have another key than those that it was given.
    key: str
    arrays: bytes
    tally: dict[str, int]
    splits: list[int]
    counters: dict[str, int]

    @classmethod
    def pack(
        cls, shuffle_key: str, record: Record, splits: list[int], counters: dict[str, int]
    ) -> Self:
        tally = {name: int(count) for name, count in record.tally.items()}
        return cls(shuffle_key, record.key, serialize(record.arrays), tally, splits, counters)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return deserialize(content, cls)

    def unpack(self) -> Record:
        return Record(self.key, deserialize(self.arrays, Arrays), self.tally)


class Failure(msgspec.Struct, frozen=True):
    """Why an attempt failed: a mistake's own message, or else a traceback."""

    text: str
    is_mistake: bool


def name_counter(tally_name: str) -> str:
    """A name that Hadoop neither shortens nor prints ambiguously."""
    return re.sub(r"[^A-Za-z0-9]+", "_", tally_name)[:60]


def _name_function(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__qualname__}"
