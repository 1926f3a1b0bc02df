"""Bytes that the store has read before, under whatever name."""

import posixpath
from collections.abc import Mapping

from cabcast.core.wording import option
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.receipt import Receipt
from cabcast.sources.trips.tlc import tell_month
from cabcast.store.catalog import Catalog, Load, Original, Service
from cabcast.store.journal import Journal


def find_repeat(
    catalog: Catalog,
    journals: Mapping[str, Journal],
    source: Source,
    reading: str,
    service: str | None,
) -> Receipt | None:
    """The receipt for a source that needs no reading. `journals` are those of the services."""
    for name, journal in journals.items():
        load = journal.find(source.originals)
        if load and is_repeat(catalog.services[name], load, source.name, reading):
            return receive_repeat(source.name, name, catalog.services[name], load)
    for table in catalog.side_tables:
        if table.service not in (None, service):
            continue
        if are_same_files(table.originals, source.originals) and reading in ("", table.reading):
            if any(journal.find(source.originals) for journal in journals.values()):
                break  # It holds counts too, which are due to be read again.
            remark = _remark(source.name, table.source)
            return Receipt(source.name, table.kind, None, False, table.rows, remarks=(remark,))
    return None


def is_repeat(entry: Service, load: Load, name: str, reading: str) -> bool:
    """Whether the bytes that made `load` would, under this name, bring nothing new."""
    month = tell_month(posixpath.basename(name))
    # An export that goes back to an earlier edition corrects the one between.
    is_reverted = name == load.source and any(
        feed.number in load.feeds and feed.last_source == name and feed.last_load > load.number
        for feed in entry.feeds
    )
    return (
        reading in ("", load.reading)
        and (month in (None, load.month) or load.month is None)
        and not (is_reverted or load.is_stale)
    )


def receive_repeat(name: str, service: str, entry: Service, load: Load) -> Receipt:
    remarks = [_remark(name, load.source)]
    withdrawals = (feed.last_withdrawal for feed in entry.feeds if feed.number in load.feeds)
    if load.is_cut or max(withdrawals, default=0) > load.number:
        remarks.append(
            f"later loads may have replaced part of it, which {option('replace')} would bring back"
        )
    return Receipt(name, load.kind, service, False, load.rows_read, load.set_aside, tuple(remarks))


def are_same_files(first: tuple[Original, ...], second: tuple[Original, ...]) -> bool:
    return sorted(f.fingerprint for f in first) == sorted(f.fingerprint for f in second)


def _remark(name: str, stored_as: str) -> str:
    return "already stored" + ("" if name == stored_as else f" as {stored_as}")
