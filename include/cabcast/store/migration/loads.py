"""Older catalogs and journals. Version 1 had no feeds, and kept every load in its catalog."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from cabcast.core.trips import MEASURES
from cabcast.store import paths, spans
from cabcast.store.catalog import FORMAT_VERSION, Catalog, Feed, FeedKind, Load, Service
from cabcast.store.feeds import CHANGED_CELLS, EQUAL_ROWS, add_feed, find_pattern, note_source
from cabcast.store.journal import join_fingerprints, locate_page
from cabcast.store.migration.records import OldRecords


def convert_catalog(content: bytes) -> tuple[Catalog, dict[str, list[Load]]]:
    """With each service's loads of version 1 that belong in the journal."""
    old = msgspec.json.decode(content)
    catalog, unjournalled = (
        msgspec.convert(old | {"format_version": FORMAT_VERSION}, Catalog, str_keys=True),
        {},
    )
    for name, entry in catalog.services.items():
        written = old["services"][name]
        is_version_1 = old["format_version"] == 1
        loads = [_convert_load({"is_from_version_1": is_version_1} | n) for n in written["loads"]]
        if is_version_1:
            loads = _assign_feeds(entry, loads)
        for feed, fields in zip(entry.feeds, written.get("feeds", ()), strict=False):
            if fields["answer"]:
                feed.answers[EQUAL_ROWS if feed.kind == "trips" else CHANGED_CELLS] = fields[
                    "answer"
                ]
        entry.loads = [load for load in loads if not load.feeds]
        unjournalled[name] = sorted((n for n in loads if n.feeds), key=lambda load: load.number)
        entry.loads_converted = entry.loads_made
        entry.exported = spans.round_to_days(entry.list_seen())
    return catalog, unjournalled


def list_pages(
    service: str,
    unjournalled: list[Load],
    stored: list[str],
    read: Callable[[str], bytes],
    records: OldRecords,
) -> dict[str, Callable[[], bytes]]:
    added = {join_fingerprints(load.originals): load for load in unjournalled}

    def convert_page(path: str) -> bytes:
        written = msgspec.json.decode(read(path)) if path in stored else {}
        page = {key: load for key, load in added.items() if locate_page(service, key) == path}
        page |= {key: _convert_load(fields) for key, fields in written.items()}
        return msgspec.json.encode(
            {key: replace(n, withdrawn=records.withdrawn[n.number]) for key, n in page.items()}
        )

    pages = {
        path for path in stored if path.startswith(paths.of_service(paths.JOURNAL, service) + "/")
    }
    pages.update(locate_page(service, key) for key in added)
    return {path: partial(convert_page, path) for path in pages}


def _convert_load(fields: dict[str, Any]) -> Load:
    """A log's file is read again if it is given, since the old rules may have lost trips of it."""
    load = msgspec.convert(fields, Load, str_keys=True)
    is_coarse = fields["is_from_version_1"] and not load.is_count_table
    is_log = not (load.is_count_table or load.month)
    is_stale = is_coarse or is_log or fields.get("is_harmed", False)
    return replace(load, is_coarse=is_coarse, is_stale=is_stale, known_until=load.end)


def _assign_feeds(entry: Service, loads: list[Load]) -> list[Load]:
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
