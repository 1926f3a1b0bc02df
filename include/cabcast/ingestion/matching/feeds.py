"""The feed that a file belongs to."""

import re
from collections.abc import Sequence

from cabcast.core.errors import CabcastError
from cabcast.core.names import fold_name
from cabcast.core.wording import option
from cabcast.ingestion.matching.revision import Revision
from cabcast.store.catalog import Feed
from cabcast.store.feeds import add_feed, find_pattern

_MAX_FEEDS = 20  # beyond this, a new file name no longer starts a new feed


def find_namesakes(feeds: Sequence[Feed], source: str, name: str | None = None) -> list[Feed]:
    """The feeds called `name`, or else those with a file named like `source` but for dates."""
    if name:
        return [feed for feed in feeds if fold_name(feed.name) == fold_name(name)]
    return [feed for feed in feeds if find_pattern(source) in feed.patterns]


def is_numbered_like(feed: Feed, source: str) -> bool:
    """Whether the names differ only in digits, which may number the exports or the depots."""
    own, *known = (re.sub(r"[\d#]+", "#", name) for name in (find_pattern(source), *feed.patterns))
    return own in known


def choose_feed(
    revision: Revision, name: str | None, repeated: list[Feed], busy: list[Feed]
) -> Feed:
    """The feed of that `name`, or one whose rows the file repeats, or one with files named like it.

    Otherwise it is a new one. The `busy` feeds have rows of their own for the file's time.
    """
    entry, staged = revision.writer.entry, revision.staged
    source, is_added = staged.load.source, staged.answer == "add"
    feeds = [feed for feed in entry.feeds if feed.kind == staged.kind]
    namesakes = find_namesakes(feeds, source, name)
    if name:
        unnamed = [feed for feed in repeated if not feed.is_named]
        feed = next(iter(namesakes + unnamed), None) or add_feed(entry, staged.kind, source, name)
        feed.name = feed.name if feed.is_named else name
        feed.is_named = feed.is_additive = True
        return feed
    if found := [feed for feed in repeated if feed in namesakes or not namesakes]:
        return found[0]
    rivals = [feed for feed in busy if feed in namesakes or not namesakes]
    if staged.answer == "replace" and rivals:
        if rivals[1:]:
            raise explain_choice(source, rivals)
        return rivals[0]
    if free := [feed for feed in namesakes if feed not in busy]:
        return min(free, key=lambda feed: (feed.is_additive != is_added, feed.number))
    is_additive = is_added and bool(busy)
    free = [
        feed for feed in feeds if not (feed in busy or feed.is_named or is_additive or namesakes)
    ]
    found = [feed for feed in free if is_numbered_like(feed, source) or len(feeds) >= _MAX_FEEDS]
    if found:
        return max(found, key=lambda feed: feed.last_load)
    feed = add_feed(entry, staged.kind, source)
    feed.is_additive = is_additive
    return feed


def explain_choice(source: str, feeds: Sequence[Feed]) -> CabcastError:
    return CabcastError(
        f"{source} could restate any of the feeds {', '.join(f.name for f in feeds)}. Name one "
        f"with {option('feed')}, or use {option('add')} if it is another depot's."
    )
