"""`report`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cabcast.api.forecasting import choose_start, read_current_model
from cabcast.errors import CabcastError
from cabcast.files import locate
from cabcast.history import History
from cabcast.jobs import LocalEngine
from cabcast.kmeans.zone_types import ZoneTypes, find_zone_types
from cabcast.live.unusual import find_latest_episodes
from cabcast.model.explaining import explain
from cabcast.model.forecasting import forecast
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS
from cabcast.reporting.report import render_report
from cabcast.store import StoreLike, open_store
from cabcast.store.history import read_history
from cabcast.store.shelves import read_newest, shelve
from cabcast.store.side_tables import read_zones
from cabcast.store.snapshot import Snapshot
from cabcast.validation.storage import VALIDATIONS, unpack_validation

log = logging.getLogger(__name__)

REPORTS = "reports"
DEFAULT_FILE = "report.html"

_WEEK_DAYS = 7


def report(
    store: StoreLike = None,
    service: str | None = None,
    output: str | os.PathLike[str] | None = None,
) -> Path:
    """Write the coming week's page to `output`, or to ./report.html. The store keeps a copy."""
    path = Path(output or DEFAULT_FILE)
    locate(path).write_bytes(publish_report(store, service))
    log.info("Wrote %s", path)
    return path


def publish_report(store: StoreLike = None, service: str | None = None) -> bytes:
    """Make the page and keep it in the store, as the service's newest."""
    store = open_store(store)
    chosen = store.choose_service(service)
    with _telling_once(logging.getLogger(forecast.__module__)):
        briefing = store.read(lambda snapshot: _gather_briefing(snapshot, chosen))
    page = render_report(briefing).encode()
    with store.writing() as change:
        shelve(change, REPORTS, chosen, ".html", page)
    return page


@contextmanager
def _telling_once(logger: logging.Logger) -> Iterator[None]:
    """The report's forecasts by zone, city and hour would each state the same assumptions."""
    told: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        is_told = record.getMessage() in told
        told.add(record.getMessage())
        return not is_told

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def _gather_briefing(snapshot: Snapshot, service: str) -> Briefing:
    catalog = snapshot.catalog
    model = read_current_model(snapshot, service)
    history = read_history(snapshot, service, hourly=True)
    zones = read_zones(snapshot)
    validation = read_newest(snapshot, VALIDATIONS, service)
    today = catalog.city.today()
    week = (model, history, choose_start(history, today), _WEEK_DAYS)
    return Briefing(
        history=history,
        model_id=str(catalog.services[service].current_model),
        trained_until=model.trained_until,
        is_simulated=catalog.is_simulated,
        today=today,
        names=zones.names,
        shapes=zones.load_shapes(),
        by_zone=forecast(*week),
        citywide=forecast(*week, total=True),
        causes=explain(*week),
        by_hour=None if history.hourly is None else forecast(*week, every="hour"),
        zone_types=_find_types(history),
        episodes=find_latest_episodes(history, EPISODE_DAYS),
        validation=unpack_validation(validation) if validation else None,
    )


def _find_types(history: History) -> ZoneTypes | None:
    """A job this small is done sooner than a cluster could start it."""
    try:
        return find_zone_types(history, LocalEngine())
    except CabcastError as error:
        log.info("The report has no zone types. %s", error)
        return None
