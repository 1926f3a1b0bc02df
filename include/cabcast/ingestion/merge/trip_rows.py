"""Reads the rows of a trip log that count, and tallies the others."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.columns import NO_ZONE
from cabcast.core.orders import NO_STATE
from cabcast.core.trips import NO_TIME, Trips
from cabcast.core.zone_ids import CITYWIDE
from cabcast.filesystem import locate
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.file_plan import FilePlan
from cabcast.ingestion.merge.handover import MapOutput
from cabcast.ingestion.merge.labels import find_highest_number, fold_case, hash_texts, spell
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.sources.trips.routes import Points, read_ends, read_starts
from cabcast.sources.trips.states import read_cancellation, read_status
from cabcast.sources.zones.cells import locate_cells
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes
from cabcast.store.facts import mask
from cabcast.tables.arrow import factorize, is_text
from cabcast.tables.numbers import find_negatives, parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.parquet import encode_dictionary
from cabcast.tables.text import clean, fold, is_blank, read_text
from cabcast.tables.times import Times, add_clock, parse_times

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_MAX_UNKNOWN_WORDS = 100
_shapes_lock = threading.Lock()

Batch = dict[str, pa.Array]  # columns by name


class TripReader:
    """Only a fault in a row's pickup time, its pickup zone or its total sets it aside."""

    def __init__(self, source: SourcePlan, file: FilePlan) -> None:
        self.source, self.output = source, MapOutput()
        self._file, self._roles = file, file.roles
        self._zones = ZoneCodes(source.is_tlc, file.describe(file.roles.zone))
        self._ends = ZoneCodes(source.is_tlc, file.describe(file.roles.dropoff_zone), self._zones)
        self._shapes = None
        if source.shapes_url and source.needs_shapes:
            with _shapes_lock:  # Tasks in one process share one copy, and its index.
                self._shapes = _parse_shapes(locate(source.shapes_url).read_bytes())

    def read(self, part: range | None) -> Iterator[tuple[Trips, Batch]]:
        """Each batch's trips, with the further columns of their records that the log has."""
        roles, output = self._roles, self.output
        for times, batch in reasons.read_rows(self.source, self._file, part, output.tally):
            written = self.source.to_local_clock(times, roles.clock or roles.time)
            others = self._read_other_times(batch, written)
            # A row counts at the last that it has of when it was booked, wanted and picked up.
            seconds = written
            for name in ("pickup_time", "wanted_time", "booked_time"):
                if name in others:
                    seconds = np.where(seconds == NO_TIME, others[name], seconds)
            details = {name: mask(own, own == NO_TIME) for name, own in others.items()}
            if column := roles.status or roles.cancelled:
                details["state"] = self._read_states(batch, column)
            codes = self._find_pickup_zones(batch)
            is_kept = self._check(batch, seconds, codes)
            if not is_kept.any():
                continue
            came = others.get("pickup_time")
            starts = seconds if came is None else np.where(came == NO_TIME, seconds, came)
            ends = self._read_dropoff_times(batch, np.where(is_kept, starts, 0))
            end_codes = np.maximum(self._find_dropoff_zones(batch), NO_ZONE)
            if roles.total:
                revenue = parse_numbers(batch[roles.total], self._file.decimal)
            else:
                revenue = np.full(len(seconds), np.nan)
            output.all_zones = tuple(self._zones.zones)
            trips = Trips(output.all_zones, codes, seconds, ends, end_codes, revenue)
            for role in ("id", "vehicle", "depot"):
                if column := getattr(roles, role):
                    details[role] = batch[column]
            if not is_kept.all():
                trips = trips.select(is_kept)
                details = {name: cells.filter(is_kept) for name, cells in details.items()}
            output.rows += len(trips)
            output.edges += [int(trips.times.min()), int(trips.times.max())]
            yield trips, self._encode_labels(details)

    def _check(self, batch: Batch, seconds: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Which rows count. The others are tallied."""
        month, (start, stop) = self.source.month, self.source.window
        is_faulty = (seconds < start) | (seconds >= stop) | (codes < 0)
        if self._roles.total:
            is_faulty |= find_negatives(batch[self._roles.total])
        if len(rows := np.flatnonzero(is_faulty)):
            seconds, codes = seconds[rows], codes[rows]
            month_end = span_month(month)[1] if month else stop
            faults = {
                reasons.OUTSIDE_MONTH: (seconds < start) | (seconds >= month_end),
                reasons.FUTURE: seconds >= stop,
                reasons.NO_ZONE: codes == MISSING,
                reasons.UNKNOWN_ZONE: codes == UNKNOWN,
                reasons.REVERSAL: codes >= 0,
            }
            self.output.tally.reject(seconds, faults)
        return ~is_faulty

    def _read_times(self, batch: Batch, column: str, date_column: str | None) -> np.ndarray:
        times = parse_times(batch[date_column or column], self.source.date_order)
        times = add_clock(times, batch[column]) if date_column else times
        return self.source.to_local_clock(times, column)

    def _read_other_times(self, batch: Batch, written: np.ndarray) -> dict[str, np.ndarray]:
        """By their names in a record. `written` are those of the main column of times."""
        roles = self._roles
        found = {"pickup_time": written} if roles.wanted else {}
        for name, column, date_column in (
            ("pickup_time", roles.pickup, None),
            ("wanted_time", roles.wanted, roles.wanted_date),
            ("booked_time", roles.booked, roles.booked_date),
        ):
            if column == roles.time:
                found[name] = written
            elif column:
                found[name] = self._read_times(batch, column, date_column)
        if roles.updated:  # Only their order matters, so they need no time zone.
            updated = parse_times(batch[roles.updated], self.source.date_order)
            found["updated_time"] = updated.move_to("UTC")
        return found

    def _read_dropoff_times(self, batch: Batch, pickups: np.ndarray) -> np.ndarray:
        roles = self._roles
        if column := roles.seconds or roles.minutes:
            unit = 1 if roles.seconds else 60
            lengths = parse_numbers(batch[column], self._file.decimal) * unit
            is_known = np.abs(lengths) < 1e9
            return np.where(is_known, pickups + np.where(is_known, lengths, 0).astype(int), NO_TIME)
        if not roles.dropoff_time:
            return np.full(len(pickups), NO_TIME)
        if not self._file.is_dropoff_a_clock:
            return self._read_times(batch, roles.dropoff_time, None)
        if roles.dropoff_date:
            return self._read_times(batch, roles.dropoff_time, roles.dropoff_date)
        # A time of day alone is the first such time after the pickup.
        clocks = add_clock(Times(pickups // DAY_SECONDS * DAY_SECONDS), batch[roles.dropoff_time])
        seconds = self.source.to_local_clock(clocks, roles.dropoff_time)
        return np.where(seconds == NO_TIME, NO_TIME, pickups + (seconds - pickups) % DAY_SECONDS)

    def _read_states(self, batch: Batch, column: str) -> pa.Array:
        """Unknown words are tallied, so that all of them can be asked about at once."""
        read = read_status if self._roles.status else read_cancellation
        taught = {fold(word): state for word, state in self.source.options.statuses.items()}
        codes, words = read_text(batch[column], f"{self._file.describe(column)},")
        states, unknown = [read(word, taught) for word in words], self.output.tally.statuses
        for word, state, rows in zip(words, states, np.bincount(codes).tolist(), strict=True):
            if state is None and (word in unknown or len(unknown) < _MAX_UNKNOWN_WORDS):
                unknown[word] += rows
        found = np.array([NO_STATE if state is None else state for state in states], np.int8)[codes]
        return mask(found, found == NO_STATE)

    def _encode_labels(self, details: Batch) -> Batch:
        """Ids and vehicles become hashes, and depots a dictionary of clean names."""
        output, depots = self.output, [""]
        if "id" in details:
            ids = spell(details["id"])
            details["id"] = hash_texts(ids)
            output.highest_id = max(output.highest_id, find_highest_number(ids))
            if self.source.folds_ids:
                details["folded_id"] = hash_texts(fold_case(ids))
        if "vehicle" in details:
            details["vehicle"] = hash_texts(fold_case(spell(details["vehicle"])))
        if "depot" in details:
            codes, written = factorize(details["depot"])
            spelt = spell(pa.array(written, pa.string())).to_pylist()
            depots = ["" if is_blank(name) else clean(name) for name in spelt]
            details["depot"] = encode_dictionary(codes, depots)
        output.depots.update(depots)
        return details

    def _find_pickup_zones(self, batch: Batch) -> np.ndarray:
        roles = self._roles
        if roles.zone:
            return self._zones.encode(batch[roles.zone])
        if roles.route:
            return self._locate(read_starts(batch[roles.route]), self._zones)
        if roles.longitude and roles.latitude:
            return self._locate(_read_points(batch, roles.longitude, roles.latitude), self._zones)
        return self._zones.encode_texts([CITYWIDE]).repeat(len(batch[roles.time]))

    def _find_dropoff_zones(self, batch: Batch) -> np.ndarray:
        roles = self._roles
        if roles.dropoff_zone:
            return self._ends.encode(batch[roles.dropoff_zone])
        if roles.dropoff_point:
            return self._locate(read_starts(batch[roles.dropoff_point]), self._ends)
        if roles.route:
            return self._locate(read_ends(batch[roles.route]), self._ends)
        if roles.dropoff_longitude and roles.dropoff_latitude:
            points = _read_points(batch, roles.dropoff_longitude, roles.dropoff_latitude)
            return self._locate(points, self._ends)
        return np.full(len(batch[roles.time]), MISSING)

    def _locate(self, points: Points, zones: ZoneCodes) -> np.ndarray:
        if self.source.cells:
            indices, ids = locate_cells(*points, self.source.cells)
        else:
            assert self._shapes
            indices, ids = self._shapes.locate(*points), list(self._shapes.zones)
        # A point in no zone has the index -1, and so gets the last code.
        codes = np.append(zones.encode_texts(ids), np.int16(UNKNOWN))[indices]
        codes[np.isnan(np.add(*points))] = MISSING
        return codes


def _read_points(batch: Batch, longitude: str, latitude: str) -> Points:
    """Degrees have no thousands, so either mark is the decimal one."""
    lon, lat = (
        parse_numbers(pc.replace_substring(cells, ",", ".") if is_text(cells) else cells, POINT)
        for cells in (batch[longitude], batch[latitude])
    )
    return lon, lat


@lru_cache(1)
def _parse_shapes(content: bytes) -> "ZoneShapes":
    from cabcast.sources.zones.shapes import ZoneShapes

    return ZoneShapes.from_bytes(content)
