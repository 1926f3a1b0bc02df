"""What a load does to the records: the rows that it adds, confirms, changes and withdraws."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import NO_ZONE, concatenate
from cabcast.core.trips import NO_TIME
from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.receipt import Outcome
from cabcast.store import spans
from cabcast.store.catalog import Feed, Load, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import note_source
from cabcast.store.records import NO_RECORDS, Records

OnOverlap = Literal["refuse", "add", "replace"]

_BLANKS = {"dropoff_times": NO_TIME, "dropoff_codes": NO_ZONE, "ids": 0, "vehicles": 0}
_COMPARED = ("times", "zone_codes", "pickups", "step_seconds", "is_rough", *_BLANKS)


class Revision:
    """`records` are all those of the months near the load. A revision is applied once."""

    def __init__(self, writer: FactWriter, load: Load) -> None:
        self.load, self.entry, self._writer = load, writer.entry, writer
        self.window = spans.round_to_days([(load.start, load.end)], 1)
        self.records = writer.read_records(self.window)

    @staticmethod
    def compare(new: Records, old: Records, ignore_ids: bool = False) -> np.ndarray:
        """Which rows say nothing that their partners do not."""
        new = _inherit(new.fill(ids=0) if ignore_ids else new, old)
        is_same = (new.revenue == old.revenue) | np.isnan(new.revenue)
        for name in _COMPARED:
            is_same &= getattr(new, name) == getattr(old, name)
        return is_same

    def apply(
        self,
        feed: Feed,
        new: Records,
        partners: np.ndarray,
        withdrawn: np.ndarray,
        held: Sequence[Span],
    ) -> Outcome:
        """`partners` has each new row's place in `records`, or -1. The load covers `held`."""
        zones = sort_zones([*self.records.zones, *new.zones])
        self.records, new = self.records.recode(zones), new.recode(zones).fill(feeds=feed.number)
        places = partners[partners >= 0]
        old, again = self.records.select(places), new.select(partners >= 0)
        is_same = self.compare(again, old)
        again = replace(_inherit(again, old), keys=old.keys)
        again = again.fill(arrived_by=np.minimum(again.arrived_by, old.arrived_by))
        runs_on = is_same & (old.last_loads == feed.last_load) & (old.feeds == feed.number)

        last_loads, arrived_by = self.records.last_loads.copy(), self.records.arrived_by.copy()
        last_loads[places[runs_on]] = self.load.number
        arrived_by[places[runs_on]] = again.arrived_by[runs_on]
        self.records = replace(self.records, last_loads=last_loads, arrived_by=arrived_by)
        # Each month settles its own keys, so a trip that leaves one is withdrawn from it.
        moved = np.flatnonzero(old.times != again.times)
        months = [rows.times[moved].view("M8[s]").astype("M8[M]") for rows in (old, again)]
        ended = np.r_[np.flatnonzero(withdrawn), places[moved[months[0] != months[1]]]]
        added = [again.select(~runs_on), new.select(partners < 0)]
        self._writer.touch([*held, *spans.span_days(old.times // DAY_SECONDS)])
        self.write(ended, places[~runs_on], added)

        feed.seen = spans.unite([*feed.seen, *held])
        feed.last_load = self.load.number
        note_source(feed, self.load.source)
        self.load.feeds[feed.number] = tuple(held)
        corrected = int(np.sum(~is_same & ~old.is_rough))
        return Outcome(
            len(new) - len(places), len(places) - corrected, corrected, int(withdrawn.sum())
        )

    def write(
        self,
        ended: np.ndarray,
        outdated: np.ndarray | None = None,
        added: Sequence[Records] = (NO_RECORDS,),
    ) -> None:
        """Withdraws the records at `ended`, and puts `added` in place of those at `outdated`."""
        number, records = (
            self.load.number,
            replace(self.records, is_current=self.records.is_current.copy()),
        )
        marks = records.select(ended).fill(is_withdrawn=True, first_loads=number, last_loads=number)
        records.is_current[ended if outdated is None else np.r_[ended, outdated]] = False
        self.records = concatenate([records, marks, *added])
        self._writer.write_records(self.window, self.records)
        self._writer.touch(spans.span_days(marks.times // DAY_SECONDS))
        for feed in self.entry.feeds if len(marks) else ():
            # A day whose every row is withdrawn is unknown again, and not zero.
            left = self.records.times[self.records.is_live & (self.records.feeds == feed.number)]
            days = marks.times[marks.feeds == feed.number] // DAY_SECONDS
            feed.seen = spans.subtract(
                feed.seen, spans.span_days(np.setdiff1d(days, left // DAY_SECONDS))
            )


def _inherit(new: Records, old: Records) -> Records:
    """What a row leaves blank stays as it was."""
    blanks = {name: getattr(new, name) == blank for name, blank in _BLANKS.items()}
    kept = {
        name: np.where(is_blank, getattr(old, name), getattr(new, name))
        for name, is_blank in (blanks | {"revenue": np.isnan(new.revenue)}).items()
        if is_blank.any()
    }
    return new.fill(**kept)
