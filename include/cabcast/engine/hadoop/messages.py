"""What the driver and the tasks send each other."""

import inspect
import pkgutil
from typing import get_type_hints

import msgspec
from msgspec import Raw

from cabcast.engine.job import Job, Record

# The setting that gives the tasks the URL of the job's folder, and what lies in that folder.
FOLDER_SETTING = "cabcast.job.folder"
JOB_SPEC = "job.json"
RESULTS = "results"
FAILURES = "failures"

COUNTER_GROUP = "cabcast"


class Envelope(msgspec.Struct, frozen=True):
    """A record, with the splits that went into it and the sum of their maps' counters."""

    shuffle_key: str  # A reduce's record may have another key than those that it was given.
    record: Record
    splits: list[int]
    counters: dict[str, int]


class Failure(msgspec.Struct, frozen=True):
    """Why an attempt failed: the message of a user's mistake, or else a traceback."""

    text: str
    is_mistake: bool


def encode_job(job: Job) -> bytes:
    names = [f"{step.__module__}:{step.__qualname__}" for step in (job.map, job.reduce)]
    return msgspec.json.encode([*names, job.plan, list(job.splits)])


def decode_job(content: bytes) -> Job:
    """The plan and the splits get their types from the annotations of the map function."""
    *names, plan, splits = msgspec.json.decode(content, type=tuple[str, str, Raw, list[Raw]])
    map_split, reduce = map(pkgutil.resolve_name, names)
    hints = get_type_hints(map_split)
    plan_type, split_type = (hints[name] for name in inspect.signature(map_split).parameters)
    decoded = [msgspec.json.decode(split, type=split_type) for split in splits]
    return Job(names[0], msgspec.json.decode(plan, type=plan_type), decoded, map_split, reduce)
