"""One `ingest`: read every source, then store all of them in one change, or none."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError, OutageError
from cabcast.engine import Engine
from cabcast.ingestion.arrival import Arrival, prepare_arrival
from cabcast.ingestion.discovery import Input, Source, find_sources
from cabcast.ingestion.editions import OnOverlap, admit
from cabcast.ingestion.lone_steps import settle_step
from cabcast.ingestion.merge.plan import SourcePlan, describe_source
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.receipt import Receipt, log_receipts
from cabcast.ingestion.removal import drop_unused_copies, list_fingerprints
from cabcast.ingestion.repeats import are_same_files, find_repeat, receive_repeat
from cabcast.ingestion.side_content import read_side_content
from cabcast.ingestion.staging import count_sources, name_source
from cabcast.sources.holidays import list_holidays
from cabcast.sources.kinds import Kind, identify
from cabcast.sources.weather.merge import overlay_weather
from cabcast.store import Store, side_tables, spans
from cabcast.store.catalog import Load, Original
from cabcast.store.city import choose_city, list_missing, set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.history import list_unknown_event_zones
from cabcast.store.side_sources import SideContent, put_side_source
from cabcast.store.snapshot import Change, Snapshot
from cabcast.tables import ReadOptions
from cabcast.tables.batches import read_batches

log = logging.getLogger(__name__)

# Files of these kinds that lie in a folder are as often notes and settings as data.
_NOTE_SUFFIXES = (".txt", ".json")
_MOST_HEADER_BYTES = 1 << 15


def ingest_sources(
    store: Store,
    inputs: Sequence[Input],
    engine: Engine,
    service: str | None = None,
    options: ReadOptions | None = None,
    on_overlap: OnOverlap = "refuse",
) -> list[Receipt]:
    ingestion = _Ingestion(store, engine, service, options or ReadOptions(), on_overlap)
    store.finish_interrupted_change()
    before = store.catalog()
    with tempfile.TemporaryDirectory(prefix="cabcast-") as scratch:
        try:
            receipts = ingestion.run(inputs, Path(scratch))
        finally:
            drop_unused_copies(store, list_fingerprints(before) | ingestion.list_fingerprints())
    log_receipts(receipts)
    if any(receipt.kind in ("events", "covariates") for receipt in receipts):
        for zone in store.read(list_unknown_event_zones):
            log.warning("No service has a zone %r, so its rows have no effect.", zone)
    if not before.list_services() and any(receipt.service for receipt in receipts):
        for lack in list_missing(store.catalog().city):
            log.info(lack)
    return receipts


@dataclass
class _Ingestion:
    store: Store
    engine: Engine
    service: str | None
    options: ReadOptions
    on_overlap: OnOverlap

    _receipts: list[Receipt] = field(default_factory=list)
    _repeats: list[tuple[Original, ...]] = field(default_factory=list)
    _sides: list[tuple[Source, SideContent]] = field(default_factory=list)
    _planned: list[tuple[Source, SourcePlan]] = field(default_factory=list)
    _refusals: list[str] = field(default_factory=list)
    _passed_over: list[str] = field(default_factory=list)

    def run(self, inputs: Sequence[Input], scratch: Path) -> list[Receipt]:
        self._read(inputs, scratch)
        if not self._sides and not self._planned:
            return self._receipts
        # The long work is done before the lock is taken, so that other writers need not wait.
        counted = self._count() if self._planned else []
        with self.store.writing() as change:
            services = [plan.service for _, plan in self._planned]
            set_city(change, choose_city(change.catalog.city, services))
            self._store_sides(change)
            self._store_demand(change, counted)
        return self._receipts

    def list_fingerprints(self) -> set[str]:
        return {file.fingerprint for source, _ in self._planned for file in source.originals}

    def _read(self, inputs: Sequence[Input], scratch: Path) -> None:
        catalog = self.store.catalog()
        sources: dict[str, Source] = {}
        for given in inputs:
            with self._noting_refusal():
                sources |= {source.name: source for source in find_sources(given, scratch)}
        for source in sources.values():
            repeat = find_repeat(catalog, source, self.service, self._reading)
            if repeat and self.on_overlap != "replace":
                self._receipts.append(repeat)
                self._repeats.append(source.originals)
                continue
            with self._noting_refusal():
                self._read_source(source, catalog.city.timezone)
        if not (self._receipts or self._sides or self._planned):
            self._refusals += self._passed_over
        self._raise_refusals()
        for reason in self._passed_over:
            log.warning("Passed over: %s", reason)

    def _read_source(self, source: Source, timezone: str | None) -> None:
        largest = max(zip(source.files, source.originals, strict=True), key=lambda f: f[1].size)[0]
        try:
            kind = identify(largest, self.options)
        except OutageError:
            raise
        except CabcastError as refusal:
            if not (source.is_from_folder and largest.name.lower().endswith(_NOTE_SUFFIXES)):
                raise
            self._passed_over.append(str(refusal))
            return
        if kind in (Kind.TRIPS, Kind.COUNTS):
            plan = describe_source(source.files, source.name, self.options, self.service, timezone)
            if source.is_from_folder and _has_no_rows(source, plan):
                self._passed_over.append(f"{source.name} has a header but no rows.")
            else:
                self._planned.append((source, plan))
        elif len(source.files) > 1:
            raise CabcastError(f"{source.name} holds {kind.value} in parts. Give each as a file.")
        else:
            self._sides.append((source, read_side_content(largest, kind, self.options, timezone)))

    def _count(self) -> list[MergeResult]:
        outlines, weather, holidays = self.store.read(self._gather_merge_inputs)
        results = count_sources(
            self._planned, self.store.root, self.engine, outlines, weather, holidays
        )
        self._refusals += [str(result) for result in results if isinstance(result, CabcastError)]
        self._raise_refusals()
        return [result for result in results if isinstance(result, MergeResult)]

    def _gather_merge_inputs(self, snapshot: Snapshot) -> tuple[bytes | None, Weather, Holidays]:
        """Weather and shapes that came with the trips serve them as the stored ones do."""
        given = [content for _, content in self._sides]
        weather = overlay_weather([side_tables.read_weather(snapshot), *(c.weather for c in given)])
        outlines = None
        if any(plan.needs_shapes for _, plan in self._planned):
            outlines = next((c.outlines for c in reversed(given) if c.outlines), None)
            outlines = outlines or side_tables.read_zones(snapshot).geojson
        stored_city = snapshot.catalog.city
        city = choose_city(stored_city, [plan.service for _, plan in self._planned])
        if city.holidays and not stored_city.holidays:
            return outlines, weather, list_holidays(city.holidays)
        return outlines, weather, side_tables.read_holidays(snapshot)

    def _store_sides(self, change: Change) -> None:
        replace = self.on_overlap == "replace"
        for source, content in self._sides:
            put_side_source(change, source.name, content, source.originals, self._reading, replace)
            self._receipts.append(Receipt(source.name, content.kind, None, True, content.rows))

    def _store_demand(self, change: Change, results: list[MergeResult]) -> None:
        writers = {plan.service: FactWriter(change, plan.service) for _, plan in self._planned}
        # A stored month was given too, though it needed no reading.
        batch = {
            load.id
            for writer in writers.values()
            for load in writer.entry.loads
            if load.month and any(are_same_files(load.originals, s) for s in self._repeats)
        }
        for (source, plan), counted in zip(self._planned, results, strict=True):
            writer = writers[plan.service]
            arrival = prepare_arrival(
                counted,
                service=plan.service,
                source=name_source(plan),
                month=plan.month,
                originals=source.originals,
                reading=self._reading,
            )
            arrival = settle_step(writer, arrival)
            same = next((old for old in writer.entry.loads if old.id == arrival.load.id), None)
            if same and (self.on_overlap != "replace" or same.id in batch):
                self._receipts.append(receive_repeat(source.name, plan.service, same))
            else:
                replaced = admit(writer, arrival, self.on_overlap, batch)
                self._receipts.append(_receive(arrival, counted, replaced))
            batch.add(arrival.load.id)
        for writer in writers.values():
            writer.save()

    @property
    def _reading(self) -> str:
        given = dataclasses.asdict(self.options).items()
        return " ".join(f"{option}={value}" for option, value in given if value)

    @contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except OutageError:
            raise
        except CabcastError as refusal:
            self._refusals.append(str(refusal))

    def _raise_refusals(self) -> None:
        if self._refusals:
            raise CabcastError("\n".join([*self._refusals, "Nothing was stored."]))


def _has_no_rows(source: Source, plan: SourcePlan) -> bool:
    """Whether this is what a daily export writes for a day without trips."""
    if sum(file.size for file in source.originals) > _MOST_HEADER_BYTES:
        return False
    batches = (
        batch for file in plan.files for batch in read_batches(file.layout, [file.roles.time])
    )
    return not any(len(batch.columns[0]) or batch.malformed for batch in batches)


def _receive(arrival: Arrival, counted: MergeResult, replaced: list[Load]) -> Receipt:
    load = arrival.load
    joined = {"days with weather": counted.days_with_weather, "holidays": len(counted.holidays)}
    found = [f"{what}: {number:,}" for what, number in joined.items() if number]
    remarks = [", ".join([spans.describe_days((load.start, load.end)), *found])]
    for source in dict.fromkeys(old.source for old in replaced):
        remarks.append("a new edition" if source == load.source else f"replaces {source}")
    return Receipt(
        load.source,
        load.kind,
        arrival.service,
        True,
        load.rows_read,
        load.set_aside,
        tuple(remarks),
    )
