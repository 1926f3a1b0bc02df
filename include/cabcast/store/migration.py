"""Opens a store of format version 1.

Only the catalog changes, and only in memory, so a store that cannot be written still opens. The
next change publishes it in its one atomic step. The facts are as they were; `records.expand_facts`
makes records of a month's when a load first touches that month.
"""

import msgspec

from cabcast.core.trips import MEASURES
from cabcast.store import spans
from cabcast.store.catalog import FORMAT_VERSION, Catalog, Feed, FeedKind, Service
from cabcast.store.feeds import add_feed, find_pattern, note_source


def migrate(catalog: Catalog) -> Catalog:
    if catalog.format_version == 1:
        catalog.format_version = FORMAT_VERSION
        for entry in catalog.services.values():
            _migrate_service(entry)
    return catalog


def _migrate_service(entry: Service) -> None:
    added = {source for pair in entry.side_by_side for source in pair}
    feeds: dict[tuple[str, FeedKind], Feed] = {}
    loads, entry.loads = sorted(entry.loads, key=lambda load: load.loaded_at), []
    for number, load in enumerate(loads, 1):
        covers = {}
        if not load.month:
            kind: FeedKind = "counts" if load.is_count_table else "trips"
            is_apart = load.source in added and not load.source.startswith("DataFrame")
            key = (load.source if is_apart else find_pattern(load.source), kind)
            feed = feeds[key] = feeds.get(key) or add_feed(entry, kind, load.source)
            feed.is_apart, feed.last_load = is_apart, number
            feed.seen += load.spans
            note_source(feed, load.source)
            covers = {feed.number: load.spans}
        entry.loads.append(
            msgspec.structs.replace(load, number=number, feeds=covers, is_from_version_1=True)
        )
        entry.steps.setdefault(load.step_seconds, []).extend(load.spans)
    entry.loads.sort(key=lambda load: (load.spans, load.id))
    entry.loads_made = len(loads)
    for feed in entry.feeds:
        feed.seen = spans.unite(feed.seen)
    entry.steps = {step: spans.round_to_days(held) for step, held in entry.steps.items()}
    entry.unmeasured = {name: spans.round_to_days(entry.list_seen()) for name in MEASURES[1:]}
