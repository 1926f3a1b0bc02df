"""What a store holds, and what is wrong with it."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.wording import advise, command, option
from cabcast.store import paths, side_tables, spans
from cabcast.store.catalog import City, Feed, Load, ModelEntry, Service, SideTable
from cabcast.store.coverage import read_covered
from cabcast.store.delays import find_absences
from cabcast.store.journal import Journal
from cabcast.store.measures import advise_on_coarse_loads
from cabcast.store.models import find_current_model
from cabcast.store.snapshot import Snapshot
from cabcast.tables.parquet import unpack_table

# Data that comes late comes by the month: allow that month, and as long again for a late one.
_MONTHLY_SLACK_DAYS = 62
_DAILY_SLACK_DAYS = 7
# Retraining is monthly, so a model that lags the data by two months has missed a turn.
_STALE_MODEL_DAYS = 62
_GAPS_NAMED = 5


@dataclass(frozen=True)
class FeedStatus:
    """`absences` are the days on which other feeds have data and this one has none."""

    name: str
    first_day: dt.date
    last_day: dt.date
    absences: list[tuple[dt.date, dt.date]]


@dataclass(frozen=True)
class ServiceStatus:
    name: str
    first_day: dt.date
    last_day: dt.date
    days_covered: int
    gaps: list[tuple[dt.date, dt.date]]
    partial_days: list[dt.date]
    loads: list[Load]
    delay_days: int
    model: ModelEntry | None
    problems: list[str]
    feeds: list[FeedStatus]
    advice: str  # on files to ingest again, and trips to get back; empty if there are none


@dataclass(frozen=True)
class Status:
    """`problems` holds a sentence for each thing that fails `status --check`."""

    store: str
    is_simulated: bool
    city: City
    services: list[ServiceStatus]
    side_tables: list[SideTable]
    weather_days: tuple[dt.date, dt.date] | None
    problems: list[str]


def read_status(snapshot: Snapshot, services: list[str], today: dt.date) -> Status:
    described = [_describe_service(snapshot, service, today) for service in services]
    problems = [problem for service in described for problem in service.problems]
    return Status(
        store=str(snapshot.root),
        is_simulated=snapshot.catalog.is_simulated,
        city=snapshot.catalog.city,
        services=described,
        side_tables=snapshot.catalog.side_tables,
        weather_days=side_tables.find_weather_days(snapshot),
        problems=problems if services else [f"The store holds no demand. Run {command('ingest')}."],
    )


def _describe_service(snapshot: Snapshot, service: str, today: dt.date) -> ServiceStatus:
    entry = snapshot.catalog.services[service]
    first_day, last_day = spans.to_dates((entry.covered[0][0], entry.covered[-1][1]))
    delay_days = snapshot.catalog.delay_days(service)
    model = find_current_model(snapshot.catalog, service)
    covered = read_covered(snapshot, service)
    gaps = spans.find_gaps(covered)
    # A gap that the user has declared (a logger that was down) needs no alarm.
    events = [event for event in side_tables.read_events(snapshot) if event.zone is None]
    excluded = spans.unite(spans.of_dates(e.start, e.end) for e in events if e.exclude)
    unexplained = [gap for gap in gaps if spans.clip(excluded, gap) != [gap]]

    problems = []
    if unexplained:
        usual = "Ingest those days, or list them in an events table with exclude set"
        problems.append(
            f"{service} has no data for {_describe_gaps(unexplained)}. {advise('fill gap', usual)}."
        )
    feeds = [_describe_feed(entry, feed) for feed in entry.feeds if feed.seen]
    loads = Journal(snapshot, service).list_loads()
    problems += [
        f"{service}'s feed {feed.name} is behind: it ends on {feed.last_day}, and the others on "
        f"{last_day}. Until its files are ingested, its zones are unknown on the days between."
        for feed in feeds
        if feed.absences and feed.absences[-1][0] > feed.last_day
    ]
    age = (today - last_day).days
    if age > delay_days + (_MONTHLY_SLACK_DAYS if delay_days else _DAILY_SLACK_DAYS):
        problems.append(f"{service}'s data is stale: it ends on {last_day}, {age} days ago.")
    if model is None:
        problems.append(f"{service} has no model. {advise_training()}")
    elif (lag := (last_day - model.trained_until).days) > _STALE_MODEL_DAYS:
        problems.append(
            f"{service}'s model is stale: the data runs {lag} days past its training. "
            + advise_training()
        )
    advice = [advise_on_coarse_loads(snapshot, service) if any(n.is_coarse for n in loads) else ""]
    advice.append(_advise_on_withdrawals(snapshot, service, loads))
    return ServiceStatus(
        name=service,
        first_day=first_day,
        last_day=last_day,
        days_covered=len(spans.list_days(covered)),
        gaps=list(map(spans.to_dates, gaps)),
        partial_days=spans.list_days(entry.unseen).astype("datetime64[D]").tolist(),
        loads=loads,
        delay_days=delay_days,
        model=model,
        problems=problems,
        feeds=feeds,
        advice=" ".join(filter(None, advice)),
    )


def _advise_on_withdrawals(snapshot: Snapshot, service: str, loads: list[Load]) -> str:
    """Release 0.2.0 withdrew trips unasked, and did not record whether it had been asked."""
    converted = snapshot.catalog.services[service].loads_converted
    old = [n for n in loads if n.withdrawn and n.number <= converted and not n.is_count_table]
    missing = Counter[int]()
    for month in spans.list_months((load.start, load.end) for load in old):
        if snapshot.holds(path := paths.monthly(paths.RECORDS, service, month)):
            rows = unpack_table(snapshot.read(path), ["withdrawn_by", "is_current"])
            missing.update(rows["withdrawn_by"].filter(rows["is_current"]).drop_null().to_pylist())
    named = [
        f"load {load.number} ({load.source}) withdrew {missing[load.number]:,} trips"
        for load in old
        if missing[load.number]
    ]
    if not named:
        return ""
    return (
        f"Under release 0.2.0, which could do so unasked, {'; '.join(named)}. To get them back, "
        f"ingest that file again, or a whole export of its days, or {command('remove')} it with "
        f"{option('load', 'NUMBER')}. If they were rightly withdrawn, ingest it again with "
        f"{option('replace')}."
    )


def _describe_feed(entry: Service, feed: Feed) -> FeedStatus:
    missing = (span for absence in find_absences(entry, feed) for span in absence.missing)
    inner = ((-(-start // DAY_SECONDS), end // DAY_SECONDS) for start, end in missing)
    days = [spans.to_dates((a * DAY_SECONDS, b * DAY_SECONDS)) for a, b in inner if a < b]
    return FeedStatus(feed.name, *spans.to_dates((feed.seen[0][0], feed.seen[-1][1])), days)


def _describe_gaps(gaps: list[tuple[int, int]]) -> str:
    named = ", ".join(map(spans.describe_days, gaps[:_GAPS_NAMED]))
    return named + (f" and {len(gaps) - _GAPS_NAMED} more gaps" if gaps[_GAPS_NAMED:] else "")


def advise_training() -> str:
    return advise("run train", f"Run {command('train')}") + "."
