"""Older formats counted a row in the future as a trip. It is a booking, and is summed again."""

import contextlib
import datetime as dt
import zoneinfo

import msgspec

from cabcast.core.clock import FOREVER
from cabcast.store import spans
from cabcast.store.catalog import NEVER, Feed, Load, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.snapshot import Change, Snapshot


class _Entry(msgspec.Struct):
    number: int
    loaded_at: dt.datetime
    feeds: dict[int, list[Span]]


class _Draft(Change):
    """A change to a snapshot that stays in memory."""

    def __init__(self, snapshot: Snapshot) -> None:
        vars(self).update(vars(snapshot), _cleanup=contextlib.ExitStack())

    def put(self, path: str, content: bytes) -> None:
        self.catalog.checksums[path], self.converters[path] = "", lambda: content


def replay_loads(
    feeds: list[Feed], pages: list[bytes], loads: list[Load], timezone: str | None
) -> None:
    """Gives each feed its longest wait, and the time of its last load on the city's clock."""
    zone = zoneinfo.ZoneInfo(timezone) if timezone else None
    decode = msgspec.json.Decoder(dict[str, _Entry]).decode
    entries: list[_Entry | Load] = [*loads, *(n for page in pages for n in decode(page).values())]
    entries.sort(key=lambda entry: (entry.loaded_at, entry.number))
    for feed in feeds:
        feed.loaded_until = feed.known_until = feed.seen[-1][1] if feed.seen else NEVER
        held: list[Span] = []
        for entry in entries:
            if feed.number in entry.feeds:
                feed.loaded_until = spans.to_seconds(entry.loaded_at.astimezone(zone)) + 1
                feed.note_wait(held, entry.feeds[feed.number])
                held = sorted([*held, *entry.feeds[feed.number]], key=lambda span: span[1])[-1:]


def set_future_apart(snapshot: Snapshot) -> None:
    for service, entry in snapshot.catalog.services.items():
        if late := [feed for feed in entry.feeds if feed.known_until > feed.loaded_until]:
            with contextlib.closing(_Draft(snapshot)) as draft:
                writer = FactWriter(draft, service)
                for feed in late:
                    _cut_feed(writer, feed)
                writer.save()


def _cut_feed(writer: FactWriter, feed: Feed) -> None:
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
            writer.journal.add(
                msgspec.structs.replace(load, feeds=held, known_until=feed.known_until)
            )
    writer.entry.exported = spans.round_to_days(writer.entry.list_seen())
