"""Rows that differ from the stored trip of their id: corrections, or other trips under that id."""

from dataclasses import dataclass

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.ingestion.matching.overlap import ID, Overlap
from cabcast.store import spans
from cabcast.store.record_files import DAY

_TIMES = ("time", "dropoff_time", "booked_time", "wanted_time")
_PLACES = ("zone", "dropoff_zone", "vehicle")
# Times count as the same within a minute, since a spreadsheet may have rounded them.
_SAME_TIMES = [f"abs(new.{name} - old.{name}) < 60" for name in _TIMES]
_SAME_PLACES = [f"new.{name} = old.{name}" for name in _PLACES]
_SAME_SECOND = " OR ".join(f"new.{name} = old.{name} AND new.{name} % 60 > 0" for name in _TIMES)
_SAME_FARE = "new.revenue = old.revenue"
_SAME_DURATION = "new.dropoff_time - new.time = old.dropoff_time - old.time"
_AGREEMENTS = ", ".join(f"({each})::INT" for each in (*_SAME_TIMES, *_SAME_PLACES, _SAME_FARE))
# A corrected trip keeps a time to the second, or half of the fields that both rows have. A row with
# another vehicle and another drop-off time is a second cab under the same booking.
_IS_CORRECTED = f"""({_SAME_SECOND} OR list_avg([{_AGREEMENTS}]) >= 0.5)
    AND (new.vehicle <> old.vehicle AND new.dropoff_time <> old.dropoff_time) IS NOT true"""
# A moved trip keeps its places, and its fare or its duration.
_KEEPS_THE_REST = f"""({" AND ".join(_SAME_PLACES)}) IS NOT false
    AND ({_SAME_FARE} OR ({_SAME_DURATION}) IS true) IS NOT false"""


@dataclass
class ChangedTrips:
    """The rows of one overlap that differ from the stored trip of their id, in `table`.

    A row has moved if it keeps none of the times. It is alike if it keeps enough to be that trip.
    """

    overlap: Overlap
    table: str
    moved: int = 0
    reused: int = 0

    def _pair(self, condition: str) -> None:
        overlap, revision = self.overlap, self.overlap.revision
        chosen = f"""FROM {self.table} WHERE is_single AND ({condition})
            AND new_key NOT IN (SELECT new_key FROM pairs)
            AND old_key NOT IN (SELECT old_key FROM pairs)"""
        overlap.paired += revision.pair(f"""({chosen}) JOIN incoming AS new ON new.key = new_key
            JOIN stored AS old ON old.key = old_key AND old.is_current""")

    def pair_corrections(self) -> None:
        """Those that keep a time, and any row on a day of which the file has every stored trip.

        An open booking may change in all but its zone before it is served.
        """
        lacking = f"{self.overlap.unpaired_theirs} AND withdrawn_by IS NULL"
        restated = f"""
            SELECT old_day FROM pairs WHERE old_feed = {self.overlap.feed.number}
            EXCEPT SELECT {DAY} {lacking} AND key NOT IN (SELECT old_key FROM {self.table})"""
        self._pair(f"is_next OR is_alike AND NOT is_moved OR is_inside AND old_day IN ({restated})")

    def pair_moves(self) -> None:
        self._pair("is_moved AND is_alike")

    def judge_moves(self) -> bool | None:
        """Whether the ids that come again at other times, with the same places, name moved trips.

        They do if the feed's ids keep their places far more often than chance has it. None if
        nearly all of its trips have the same places, so that the rows cannot tell.
        """
        feed, database = self.overlap.feed, self.overlap.database
        self.moved, self.reused = database.read_row(f"""
            SELECT count(*) FILTER (is_alike), count(*) FILTER (NOT is_alike)
            FROM {self.table} ANTI JOIN pairs USING (new_key) WHERE is_moved""")
        if not self.moved:
            return False
        [chance] = database.read_row(f"""
            SELECT sum(trips * trips) / sum(trips) ** 2 FROM (
                SELECT count(*) AS trips FROM stored WHERE feed = {feed.number}
                GROUP BY zone, dropoff_zone, vehicle
            )""")
        moved, reused = self.moved + feed.moved_ids, self.reused + feed.reused_ids
        unlike_by_chance = (moved + reused) * (1 - chance)
        return 2 * reused < unlike_by_chance if reused or unlike_by_chance > 1 / 3 else None


def pair_by_id(overlap: Overlap) -> ChangedTrips | None:
    """Pairs equal rows that share an id. Gives those that differ, if the ids can be trusted."""
    revision, database = overlap.revision, overlap.database
    if comparisons := list(overlap.list_comparisons(by_id=True)):
        overlap.paired = revision.pair_copies(overlap.unpaired_ours, overlap.unpaired_theirs)
    has_other_days = spans.subtract(overlap.feed.seen, revision.window)
    if overlap.paired == overlap.ours.rows or (overlap.is_settled and not has_other_days):
        return None
    if not (overlap.ours.count(ID) and _find_named(overlap)):
        return None
    for comparison in comparisons:
        overlap.pair(comparison)
    same = overlap.paired
    changed = ChangedTrips(overlap, f"changed_{overlap.feed.number}")
    if not (differing := _find_changed(overlap, changed.table)):
        return None
    alike, unlike, is_numbered = database.read_row(f"""
        SELECT count(*) FILTER (is_inside AND is_alike),
            count(*) FILTER (is_inside AND NOT is_alike), bool_or(is_numbered)
        FROM {changed.table}""")
    # Ids are trusted if most name similar trips, and row numbers only if most name equal ones.
    are_trusted = differing < same if is_numbered else unlike <= same + alike
    if are_trusted:
        overlap.ids_apply = not is_numbered
        return changed
    if not is_numbered and unlike < MIN_SAMPLE_ROWS:
        return None
    overlap.ids_apply, overlap.has_other_ids = False, not is_numbered
    own = f"old_feed = {overlap.feed.number} AND new_depot = {overlap.depot}"
    database.run(f"DELETE FROM pairs WHERE {own}")
    overlap.paired = 0
    return None


def _find_named(overlap: Overlap) -> int:
    """Fills the table `named` with the stored trips of the unpaired ids, in every month."""
    database, records = overlap.database, overlap.revision.writer.records
    database.define("stored", overlap.revision.select_current(records.list_months()))
    return database.fill(
        "named",
        f"""SELECT min(key) AS named_key, count(*) = 1 AND NOT bool_or(is_id_shared) AS is_single
        FROM stored SEMI JOIN ({overlap.unpaired_ours} AND NOT is_id_shared) USING (id)
        WHERE feed = {overlap.feed.number} GROUP BY id""",
    )


def _find_changed(overlap: Overlap, table: str) -> int:
    database, ours = overlap.database, f"{overlap.unpaired_ours} AND NOT is_id_shared"
    has_times = overlap.revision.load.step_seconds < DAY_SECONDS
    return database.fill(
        table,
        f"""SELECT new.key AS new_key, old.key AS old_key, is_single,
            ({has_times} AND ({" OR ".join(_SAME_TIMES)})) IS NOT true AS is_moved,
            new.is_id_numbered AND old.is_id_numbered AS is_numbered,
            old.is_open AND new.zone = old.zone AND NOT is_numbered AS is_next,
            (is_next OR if(is_moved, {_KEEPS_THE_REST}, {_IS_CORRECTED})) IS true AND is_single
                AS is_alike,
            old.time BETWEEN {overlap.ours.times[0]} AND {overlap.ours.times[1]} AS is_inside,
            {DAY.replace("time", "old.time")} AS old_day
        FROM named JOIN stored AS old ON old.key = named_key JOIN ({ours}) AS new USING (id)""",
    )
