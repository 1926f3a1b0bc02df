"""Count tables of a single time, as a feed sends them. Only their neighbours show their step."""

from dataclasses import replace

import msgspec

from cabcast.core.clock import DAY_SECONDS
from cabcast.ingestion.arrival import Arrival
from cabcast.store.catalog import Load
from cabcast.store.fact_writer import FactWriter


def settle_step(writer: FactWriter, new: Arrival) -> Arrival:
    """Give a table of one time, and those like it in the day around, the finest of their steps.

    By itself, the table for 00:00 passes for a whole day, and the one for 01:00 would replace it.
    """
    if not _is_lone(new.load):
        return new
    neighbours = [
        old
        for old in writer.entry.loads
        if _is_lone(old) and abs(old.start - new.load.start) < DAY_SECONDS
    ]
    step = min(load.step_seconds for load in (new.load, *neighbours))
    for old in neighbours:
        if old.step_seconds > step and old.start // DAY_SECONDS == new.load.start // DAY_SECONDS:
            facts = writer.read(old)
            writer.remove(old)
            writer.add(_narrow(old, step), facts)
    return replace(new, load=_narrow(new.load, step))


def _is_lone(load: Load) -> bool:
    return load.is_count_table and not load.is_cut and load.end - load.start == load.step_seconds


def _narrow(load: Load, step: int) -> Load:
    return msgspec.structs.replace(
        load, step_seconds=step, spans=((load.start, load.start + step),)
    )
