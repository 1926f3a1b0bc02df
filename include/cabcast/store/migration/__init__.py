"""The one reader of stores of format versions 1 and 2.

Their files are converted in memory as they are read, so a store that cannot be written still
opens. The next change publishes the converted files in its one atomic step.
"""

import contextlib
import copy
import datetime as dt
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from cabcast.core.clock import FOREVER
from cabcast.core.trips import MEASURES
from cabcast.store import paths, spans
from cabcast.store.catalog import FORMAT_VERSION, NEVER, Feed, FeedKind, Load, Service, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import CHANGED_CELLS, EQUAL_ROWS, add_feed, find_pattern, note_source
from cabcast.store.journal import join_fingerprints, locate_page
from cabcast.store.migration import results
from cabcast.store.migration.records import OldRecords
from cabcast.store.snapshot import Change, Snapshot


class _LoadStamp(msgspec.Struct):
    """The part of a journal's entry that is needed on every opening."""

    number: int
    loaded_at: dt.datetime
    feeds: dict[int, list[Span]]


class _Draft(Change):
    """A change to a snapshot that stays in memory."""

    def __init__(self, snapshot: Snapshot) -> None:
        vars(self).update(vars(snapshot), _cleanup=contextlib.ExitStack())

    def put(self, path: str, content: bytes) -> None:
        self.catalog.checksums[path], self.converters[path] = "", lambda: content


def convert(snapshot: Snapshot, content: bytes) -> None:
    """Upgrade the snapshot's catalog, and give it a converter for each file that must differ."""
    old, written = copy.copy(snapshot), msgspec.json.decode(content)
    converters = results.list_converters(old)
    for service, entry in old.catalog.services.items():
        moved = _convert_service(entry, written["services"][service], written["format_version"])
        records = OldRecords(old, service, moved)
        pages = old.list_files(paths.of_service(paths.JOURNAL, service))
        _replay_loads(old, entry.feeds, pages, moved)
        for path in {*pages, *(_locate_load(service, load) for load in moved)}:
            converters[path] = partial(_convert_page, old, service, path, moved, records)
        converters |= records.list_converters(entry)
    checksums = dict.fromkeys(converters, "") | old.catalog.checksums
    snapshot.catalog = replace(old.catalog, format_version=FORMAT_VERSION, checksums=checksums)
    snapshot.converters = converters
    for service, entry in snapshot.catalog.services.items():
        if early := [feed for feed in entry.feeds if feed.known_until > feed.loaded_until]:
            with contextlib.closing(_Draft(snapshot)) as draft:
                writer = FactWriter(draft, service)
                for feed in early:
                    _turn_future_into_bookings(writer, feed)
                writer.save()


def _convert_service(entry: Service, written: dict[str, Any], version: int) -> list[Load]:
    """Returns the loads that move to the journal: version 1 kept them all in the catalog."""
    loads = [_convert_load({"is_from_version_1": version == 1} | n) for n in written["loads"]]
    if version == 1:
        loads = _assign_feeds(entry, loads)
    for feed, fields in zip(entry.feeds, written.get("feeds", ()), strict=False):
        if answer := fields["answer"]:
            feed.answers[EQUAL_ROWS if feed.kind == "trips" else CHANGED_CELLS] = answer
    entry.loads = [load for load in loads if not load.feeds]
    entry.loads_converted = entry.loads_made
    entry.exported = spans.round_to_days(entry.list_seen())
    return sorted((load for load in loads if load.feeds), key=lambda load: load.number)


def _convert_load(fields: dict[str, Any]) -> Load:
    """A log's file is read again if it is given, since the old rules may have lost trips of it."""
    load = msgspec.convert(fields, Load, str_keys=True)
    is_coarse = fields["is_from_version_1"] and not load.is_count_table
    is_log = not (load.is_count_table or load.month)
    is_stale = is_coarse or is_log or fields.get("is_harmed", False)
    return replace(load, is_coarse=is_coarse, is_stale=is_stale, known_until=load.end)


def _assign_feeds(entry: Service, loads: list[Load]) -> list[Load]:
    """Version 1 had no feeds, and did not number its loads."""
    added = {source for pair in entry.side_by_side for source in pair}
    feeds: dict[tuple[str, FeedKind], Feed] = {}
    numbered = []
    for number, load in enumerate(sorted(loads, key=lambda load: load.loaded_at), 1):
        covers = {}
        if not load.month:
            kind: FeedKind = "counts" if load.is_count_table else "trips"
            is_additive = load.source in added and not load.source.startswith("DataFrame")
            key = (load.source if is_additive else find_pattern(load.source), kind)
            feed = feeds[key] = feeds.get(key) or add_feed(entry, kind, load.source)
            feed.is_additive, feed.last_load = is_additive, number
            feed.seen = spans.unite([*feed.seen, *load.spans])
            note_source(feed, load.source)
            covers = {feed.number: load.spans}
        numbered.append(replace(load, number=number, feeds=covers))
        held = [*entry.steps.get(load.step_seconds, []), *load.spans]
        entry.steps[load.step_seconds] = spans.round_to_days(held)
    entry.loads_made = len(loads)
    days = spans.round_to_days(span for load in loads for span in load.spans)
    entry.unmeasured = dict.fromkeys(MEASURES[1:], days)
    return numbered


def _locate_load(service: str, load: Load) -> str:
    return locate_page(service, join_fingerprints(load.originals))


def _convert_page(
    old: Snapshot, service: str, path: str, moved: list[Load], records: OldRecords
) -> bytes:
    written = msgspec.json.decode(old.read_optional(path) or b"{}")
    page = {join_fingerprints(n.originals): n for n in moved if _locate_load(service, n) == path}
    page |= {key: _convert_load(fields) for key, fields in written.items()}
    return msgspec.json.encode(
        {key: replace(load, withdrawn=records.withdrawn[load.number]) for key, load in page.items()}
    )


def _replay_loads(old: Snapshot, feeds: list[Feed], pages: list[str], moved: list[Load]) -> None:
    """Give each feed its longest wait, and the time of its last load on the city's clock."""
    decode = msgspec.json.Decoder(dict[str, _LoadStamp]).decode
    journalled = (load for path in pages for load in decode(old.read(path)).values())
    loads: list[_LoadStamp | Load] = [*moved, *journalled]
    loads.sort(key=lambda load: (load.loaded_at, load.number))
    for feed in feeds:
        feed.loaded_until = feed.known_until = feed.seen[-1][1] if feed.seen else NEVER
        held: list[Span] = []
        for load in loads:
            if feed.number in load.feeds:
                feed.loaded_until = spans.to_seconds(old.catalog.city.localize(load.loaded_at)) + 1
                feed.note_wait(held, load.feeds[feed.number])
                held = sorted([*held, *load.feeds[feed.number]], key=lambda span: span[1])[-1:]


def _turn_future_into_bookings(writer: FactWriter, feed: Feed) -> None:
    """Older formats counted as trips the rows that lay in the future when they were loaded."""
    [latest] = writer.database.read_row(f"""
        SELECT max(time) {writer.records.select(spans.list_months(feed.seen))}
        WHERE feed = {feed.number} AND time < {feed.loaded_until}""")
    step = 1 if feed.kind == "trips" else min(writer.entry.steps)
    feed.known_until = NEVER if latest is None else latest + step
    writer.touch(spans.clip(feed.seen, (feed.known_until - 1, FOREVER)))
    feed.seen = spans.until(feed.seen, feed.known_until)
    for load in writer.journal.list_loads():
        if feed.number in load.feeds and load.known_until > feed.known_until:
            held = {n: tuple(spans.until(own, feed.known_until)) for n, own in load.feeds.items()}
            writer.journal.add(replace(load, feeds=held, known_until=feed.known_until))
    writer.entry.exported = spans.round_to_days(writer.entry.list_seen())
