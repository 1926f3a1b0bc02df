"""The feed that a trip log belongs to."""

from collections.abc import Mapping

from cabcast.core.clock import HOUR_SECONDS
from cabcast.ingestion.feeds import choose_named, explain_choice, find_kin, join_or_add
from cabcast.ingestion.revision import OnOverlap
from cabcast.ingestion.union.matching import Match
from cabcast.store import spans
from cabcast.store.catalog import Feed, Load, Service
from cabcast.store.feeds import add_feed
from cabcast.store.records import Records

# The trips of a shorter export may all have started within the one before it.
_SHORTEST_DEPOT_SECONDS = 6 * HOUR_SECONDS


def choose_feed(
    entry: Service,
    load: Load,
    new: Records,
    name: str | None,
    matches: Mapping[int, Match],
    on_overlap: OnOverlap,
) -> Feed:
    """The one that it names, or repeats, or whose files it is named like. Else a new one."""
    feeds = [feed for feed in entry.feeds if feed.kind == "trips"]
    found = {feed.number: matches.get(feed.number, Match()) for feed in feeds}
    feeds.sort(key=lambda feed: -len(found[feed.number]) / max(1, found[feed.number].met))
    repeated = [feed for feed in feeds if found[feed.number].is_repeat]
    if name:
        return choose_named(entry, "trips", load, name, repeated)
    kin = find_kin(feeds, load)
    busy = [feed for feed in feeds if 2 * spans.contain(feed.seen, new.times).sum() > len(new)]
    is_added = on_overlap == "add"
    touched = [
        feed
        for feed in feeds
        if found[feed.number].is_evident and not (is_added and feed in busy and not feed.is_apart)
    ]
    if chosen := [feed for feed in repeated + touched if feed in kin or not kin]:
        return chosen[0]
    if on_overlap == "replace" and (rivals := [feed for feed in busy if feed in kin or not kin]):
        if rivals[1:] and not found[rivals[0].number]:
            raise explain_choice(load, rivals)
        return rivals[0]
    kin.sort(key=lambda feed: (feed.is_apart != is_added, feed.number))
    if free := [feed for feed in kin if feed not in busy]:
        return free[0]
    if not kin:
        return join_or_add(
            entry, "trips", load, [f for f in feeds if f not in busy], is_added and bool(busy)
        )
    is_long = load.end - load.start >= _SHORTEST_DEPOT_SECONDS
    # The feed may have had only a few late trips of this time.
    is_beside = not found[kin[0].number].doubt and 4 * found[kin[0].number].met > len(new)
    is_depot = (is_long or not kin[0].is_apart) if is_added else (is_long and is_beside)
    if not is_depot:
        return kin[0]
    feed = add_feed(entry, "trips", load.source)
    feed.is_apart = is_added
    for each in (feed, *kin) if is_added else ():
        each.answer = each.answer or "add"
    return feed
