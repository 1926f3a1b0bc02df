"""The page in Airflow's navigation, and the files that it links to."""

import calendar
import datetime as dt
import io
from dataclasses import dataclass

import jinja2
import pandas as pd

from cabcast.operations.decisions import Decision, read_decision
from cabcast.operations.pruning import FORECASTS, ZONE_TYPES
from cabcast.reporting import page
from cabcast.reporting.publishing import REPORTS
from cabcast.store import Store, spans
from cabcast.store.artifacts import list_versions, read_newest
from cabcast.store.side_tables import read_zones
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import ServiceStatus, read_status

DOWNLOADS = {"report.html": REPORTS, "forecast.csv": FORECASTS, "zone-types.csv": ZONE_TYPES}
_SHOWN_ZONES = 10
_SHOWN_DAYS = 7


@dataclass(frozen=True)
class _Section:
    status: ServiceStatus
    coverage: dict[int, list[float]]  # by year, the share of each month's days
    decision: Decision | None
    forecast: pd.DataFrame | None
    files: list[str]


def render_overview(store: Store) -> str:
    def gather(snapshot: Snapshot) -> dict[str, object]:
        catalog = snapshot.catalog
        status = read_status(snapshot, catalog.list_services(), catalog.city.today())
        sections = [_describe_service(snapshot, service) for service in status.services]
        return {"status": status, "sections": sections}

    return _render(**store.read(gather))


def render_failure(message: str) -> str:
    return _render(failure=message)


def read_file(store: Store, service: str, name: str) -> bytes | None:
    """The newest of the service's files called `name` in DOWNLOADS."""
    if name not in DOWNLOADS:
        return None
    return store.read(lambda snapshot: read_newest(snapshot, DOWNLOADS[name], service))


def _render(**context: object) -> str:
    packages = ("cabcast.operations.airflow", "cabcast.reporting")
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages])
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("overview.html")
    colours = {"ink": page.INK, "muted": page.MUTED, "blue": page.BLUE}
    return template.render(context, colours=colours, month_names=calendar.month_abbr[1:])


def _describe_service(snapshot: Snapshot, status: ServiceStatus) -> _Section:
    return _Section(
        status=status,
        coverage=_measure_coverage(snapshot, status),
        decision=read_decision(snapshot, status.name),
        forecast=_summarise_forecast(snapshot, status.name),
        files=[n for n, kind in DOWNLOADS.items() if list_versions(snapshot, kind, status.name)],
    )


def _measure_coverage(snapshot: Snapshot, status: ServiceStatus) -> dict[int, list[float]]:
    days: list[dt.date] = (
        spans.list_days(snapshot.catalog.services[status.name].covered).astype("M8[D]").tolist()
    )
    shares = {year: [0.0] * 12 for year in range(days[0].year, days[-1].year + 1)}
    for day in days:
        shares[day.year][day.month - 1] += 1 / calendar.monthrange(day.year, day.month)[1]
    return shares


def _summarise_forecast(snapshot: Snapshot, service: str) -> pd.DataFrame | None:
    """The first days across, and the busiest zones down."""
    content = read_newest(snapshot, FORECASTS, service)
    if content is None:
        return None
    rows = pd.read_csv(
        io.BytesIO(content), dtype={"zone": str}, keep_default_na=False, parse_dates=["date"]
    )
    table = rows.pivot_table("forecast", "zone", "date", "sum").iloc[:, :_SHOWN_DAYS]
    busiest = table.loc[table.sum(axis=1).nlargest(_SHOWN_ZONES).index]
    names = {zone: named.name for zone, named in read_zones(snapshot).names.items()}
    return busiest.rename(index=names)
