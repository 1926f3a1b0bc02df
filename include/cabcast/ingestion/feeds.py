"""What trips and counts share in finding the feed that a file belongs to."""

import re
from collections.abc import Sequence

from cabcast.core.errors import CabcastError
from cabcast.store.catalog import Feed, FeedKind, Load, Service
from cabcast.store.feeds import add_feed, find_pattern

_MOST_FEEDS = 20  # past so many, the files' names are taken to mean nothing


def find_kin(feeds: Sequence[Feed], load: Load) -> list[Feed]:
    """Those that have had a file of this name, but for its dates."""
    return [feed for feed in feeds if find_pattern(load.source) in feed.patterns]


def find_relatives(feeds: Sequence[Feed], load: Load) -> list[Feed]:
    """The same but for any digits, which may number the exports or the depots."""
    own = re.sub(r"[\d#]+", "#", find_pattern(load.source))
    return [f for f in feeds if own in (re.sub(r"[\d#]+", "#", each) for each in f.patterns)]


def choose_named(
    entry: Service, kind: FeedKind, load: Load, name: str, repeated: Sequence[Feed]
) -> Feed:
    """A new name goes to the unnamed feed that the file repeats, if there is one."""
    same = (f for f in entry.feeds if f.kind == kind and f.name.casefold() == name.casefold())
    unnamed = (feed for feed in repeated if not feed.is_named)
    feed = next(same, None) or next(unnamed, None) or add_feed(entry, kind, load.source, name)
    if not feed.is_named:
        feed.name = name
    feed.is_named = feed.is_apart = True
    return feed


def join_or_add(
    entry: Service, kind: FeedKind, load: Load, free: Sequence[Feed], is_apart: bool
) -> Feed:
    """For a file of a new name. The `free` feeds have no data for its time."""
    free = [] if is_apart else [feed for feed in free if not feed.is_named]
    if found := find_relatives(free, load) or (len(entry.feeds) >= _MOST_FEEDS and free):
        return max(found, key=lambda feed: feed.last_load)
    feed = add_feed(entry, kind, load.source)
    feed.is_apart = is_apart
    return feed


def explain_choice(load: Load, feeds: Sequence[Feed]) -> CabcastError:
    return CabcastError(
        f"{load.source} could restate any of the feeds {', '.join(f.name for f in feeds)}. Name "
        "one with --feed, or use --add if it is another depot's."
    )
