"""Content that the store already holds, under whatever name."""

import posixpath

from cabcast.ingestion.discovery import Source
from cabcast.ingestion.receipt import Receipt
from cabcast.sources.trips.tlc import tell_month
from cabcast.store.catalog import Catalog, Load, Original


def find_repeat(
    catalog: Catalog, source: Source, service: str | None, reading: str
) -> Receipt | None:
    """The receipt for bytes that were read before, unless they are now to be read another way."""
    month = tell_month(posixpath.basename(source.name))
    for name, entry in catalog.services.items():
        for load in entry.loads:
            if (
                are_same_files(load.originals, source.originals)
                and service in (None, name)
                and reading in ("", load.reading)
                and (month in (None, load.month) or load.month is None)
            ):
                return receive_repeat(source.name, name, load)
    for table in catalog.side_tables:
        if are_same_files(table.originals, source.originals) and reading in ("", table.reading):
            remark = _remark(source.name, table.source)
            return Receipt(source.name, table.kind, None, False, table.rows, remarks=(remark,))
    return None


def receive_repeat(name: str, service: str, load: Load) -> Receipt:
    remarks = [_remark(name, load.source)]
    if load.is_cut:
        remarks.append("later loads replaced part of it, which --replace would bring back")
    return Receipt(name, load.kind, service, False, load.rows_read, load.set_aside, tuple(remarks))


def are_same_files(first: tuple[Original, ...], second: tuple[Original, ...]) -> bool:
    return sorted(f.fingerprint for f in first) == sorted(f.fingerprint for f in second)


def _remark(name: str, stored_as: str) -> str:
    return "already stored" + ("" if name == stored_as else f" as {stored_as}")
