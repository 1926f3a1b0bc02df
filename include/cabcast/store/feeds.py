"""A service's feeds, and the names of their files."""

import posixpath
import re

from cabcast.core.names import fold_name
from cabcast.store.catalog import Feed, FeedKind, Service

# The questions whose answers a feed remembers. `ingestion.matching.agreement` has more.
EQUAL_ROWS, CHANGED_CELLS = "equal rows", "changed cells"
BAD_ROWS = "bad rows"

_PATTERNS_KEPT = 8
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_STAMP = re.compile(
    rf"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{{8,}}(?:-[0-9a-f]{{4,}})*(?![a-z0-9])|"  # a hash
    rf"(?:\d\d[-.]\d\d[-.])?\d{{4,}}(?:[-_.:t ]\d+)*z?|(?<![a-z])(?:{_MONTH})(?![a-z])|"
    r"(?<![a-z])(?:mon|tues|wednes|thurs|fri|satur|sun)day| ?\(\d+\)"
)
_ENDING = re.compile(r"(?:\.[a-z]\w{1,6})+$")


def find_pattern(source: str) -> str:
    """A path with # for its dates and serial numbers, and without its format."""
    return re.sub(r"#(?:[-_. ]*#)+", "#", _STAMP.sub("#", _ENDING.sub("", source.lower())))


def add_feed(entry: Service, kind: FeedKind, source: str, name: str | None = None) -> Feed:
    number = max((feed.number for feed in entry.feeds), default=0) + 1
    feed = Feed(number, name or _name_after(source, entry), kind, is_named=name is not None)
    entry.feeds.append(feed)
    return feed


def note_source(feed: Feed, source: str) -> None:
    pattern = find_pattern(source)
    feed.patterns = [*(p for p in feed.patterns if p != pattern), pattern][-_PATTERNS_KEPT:]
    feed.last_source = source


def _name_after(source: str, entry: Service) -> str:
    """The file's name or else its folder's too, whichever is free first."""
    parts = [part.replace("#", "").strip("-_. ") for part in find_pattern(source).split("/")]
    parts = list(filter(None, parts)) or ["feed"]
    taken = {fold_name(feed.name) for feed in entry.feeds}
    folders = {posixpath.dirname(pattern) for feed in entry.feeds for pattern in feed.patterns}
    is_elsewhere = posixpath.dirname(find_pattern(source)) not in folders
    names = [parts[-1], *["/".join(parts[-2:])] * is_elsewhere]
    names += [f"{parts[-1]}-{number}" for number in range(2, len(taken) + 2)]
    return next(name for name in names if fold_name(name) not in taken)
