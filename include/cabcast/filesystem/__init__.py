"""Paths that mean the same on a local disk and on HDFS."""

import os
from pathlib import Path

from cabcast.filesystem.local import LocalLocation
from cabcast.filesystem.location import Location

__all__ = ["Location", "is_url", "locate"]


def is_url(text: str) -> bool:
    """Hadoop also writes its URLs with one slash."""
    return "://" in text or text.startswith("hdfs:/")


def locate(url: str | os.PathLike[str] | Location) -> Location:
    """Turn a local path or an HDFS URL into a location."""
    if isinstance(url, Location):
        return url
    text = os.fspath(url)
    if not is_url(text):
        return LocalLocation(Path(text).expanduser().absolute())
    from cabcast.filesystem.hdfs.location import HdfsLocation

    return HdfsLocation.parse(text)
