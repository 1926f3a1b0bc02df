"""A small job whose tasks can be told to misbehave."""

import importlib
import os
import pkgutil
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.engine import Job, Record
from cabcast.filesystem import locate


@dataclass(frozen=True)
class Plan:
    folder: str
    keys: tuple[str, ...]
    fault: str


def make_job(folder, splits=5, keys=("even", "odd"), fault="", name="toy"):
    return Job(name, Plan(str(folder), keys, fault), range(splits), map_number, reduce_numbers)


def map_number(plan: Plan, split: int) -> Record:
    folder = locate(plan.folder)
    is_retry = (folder / f"began-{split}").exists()
    (folder / f"began-{split}").write_bytes(b"again" if is_retry else b"")
    if plan.fault == "killed once" and split == 3 and not is_retry:
        os.kill(os.getpid(), signal.SIGKILL)
    if plan.fault == "bug":
        next(iter([]))
    if plan.fault == "hang":
        time.sleep(600)
    if plan.fault == "import all":
        (folder / "loaded").write_bytes("\n".join(list_files_of_every_stage()).encode())
        note_compilations(folder / "compiled by the map")
    key = plan.keys[split % len(plan.keys)]
    arrays = {"numbers": np.array([split]), "noise": np.random.default_rng(split).random(9)}
    return Record(key, arrays, {"rows read": 10 + split, key: 1})


def note_compilations(file):
    from tests.support import toy_kernel

    count = toy_kernel.count_compilations()
    file.write_bytes(f"{count} {toy_kernel.double.stats.cache_path}".encode())


def list_files_of_every_stage():
    for stage in ("cabcast.ingestion", "cabcast.forecasting", "cabcast.analytics"):
        for module in pkgutil.walk_packages(importlib.import_module(stage).__path__, f"{stage}."):
            importlib.import_module(module.name)
    importlib.import_module("numba")
    files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
    return [sys.executable, *(file for file in files if file.startswith("/"))]


def reduce_numbers(plan: Plan, records: Sequence[Record]) -> Record:
    if plan.fault == "mistake":
        raise CabcastError("trips.csv has no zones. Name them with --zone.")
    if plan.fault == "import all":
        note_compilations(locate(plan.folder) / "compiled by the reduce")
    arrays = {name: np.concatenate([r.arrays[name] for r in records]) for name in records[0].arrays}
    return Record("total", arrays, {"rows read": sum(r.tally["rows read"] for r in records)})
