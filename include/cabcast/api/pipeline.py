"""`run` and `demo`: the whole way from files to a report."""

import dataclasses
import datetime as dt
import logging
import os
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from cabcast.api.contents import configure
from cabcast.api.forecasting import forecast
from cabcast.api.planning import moves, roster
from cabcast.api.reports import report
from cabcast.api.sources import ingest
from cabcast.api.training import train, validate
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import option
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.settings import MIN_TRAINING_DAYS
from cabcast.sources import simulation
from cabcast.store import Store, StoreLike, open_store
from cabcast.tables import ReadOptions
from cabcast.tables.export import write_table

log = logging.getLogger(__name__)

DEMO_FOLDER = "cabcast-demo"
DEMO_MOVES = "moves.html"

_YEAR_DAYS = 365
_HORIZONS = (1, 7, 91, 365)


@dataclasses.dataclass(frozen=True)
class RunResult:
    """`validation` is None where the history is too short to hold any days back."""

    service: str
    validation: Validation | None
    forecast: pd.DataFrame
    citywide: pd.DataFrame
    report: Path
    roster: pd.DataFrame | None = None  # this and `moves` are the demo's alone
    moves: pd.DataFrame | None = None


def run(
    store: StoreLike,
    *paths: str | os.PathLike[str],
    service: str | None = None,
    add: bool = False,
    replace: bool = False,
    options: ReadOptions | None = None,
    engine: str | None = None,
    folder: str | os.PathLike[str] = ".",
) -> list[RunResult]:
    """Ingest, validate on the last year or what the data allows, train, forecast and report.

    Each service in the files gets a forecast.csv and a report.html in `folder`.
    """
    store = open_store(store)
    receipts = ingest(
        store, *paths, service=service, add=add, replace=replace, options=options, engine=engine
    )
    services = sorted({receipt.service for receipt in receipts if receipt.service})
    services = services or [store.choose_service(service)]
    tags = [f"-{quote(each, safe='')}" for each in services] if services[1:] else [""]
    return [
        _run_service(store, each, engine, Path(folder), tag)
        for each, tag in zip(services, tags, strict=True)
    ]


def demo(folder: str | os.PathLike[str] = DEMO_FOLDER) -> RunResult:
    """The whole pipeline on a simulated town, with a store of its own inside `folder`."""
    store = Store(Path(folder) / "store")
    if store.root.children() and not store.catalog().is_simulated:
        raise CabcastError(
            f"{store.root} is not the demo's. Choose another place with {option('folder')}."
        )
    store.root.remove()
    with store.writing() as change:
        change.catalog.is_simulated = True
    configure(
        store,
        timezone=simulation.TIMEZONE,
        holidays=simulation.HOLIDAYS,
        location=simulation.LOCATION,
    )
    log.info("Simulating two years of taxi trips in a made-up town")
    files = Path(folder) / "simulated-files"
    simulation.write_simulated_town(files, store.catalog().city.today() - dt.timedelta(1))
    [outcome] = run(store, files, service="simulated", engine="local", folder=folder)
    cabs = Path(folder) / "simulated_cabs.csv"
    simulation.write_idle_cabs(cabs)
    return dataclasses.replace(
        outcome,
        roster=roster(store, output=Path(folder) / "roster.xlsx"),
        moves=moves(store, cabs, output=Path(folder) / DEMO_MOVES),
    )


def _run_service(
    store: Store, service: str, engine: str | None, folder: Path, tag: str
) -> RunResult:
    validation = None
    if split := _choose_split(store.history(service)):
        start, horizons = split
        log.info("Validating %s from %s", service, start)
        validation = validate(
            store, service=service, start=start, horizons=horizons, by_round=True, engine=engine
        )
    else:
        log.warning("%s has too few days to hold some back, so it is not validated.", service)
    log.info("Training %s on all its days", service)
    train(store, service=service, engine=engine)
    table = forecast(store, service=service)
    write_table([table], folder / f"forecast{tag}.csv")
    log.info("Wrote %s", folder / f"forecast{tag}.csv")
    page = report(store, service=service, output=folder / f"report{tag}.html")
    return RunResult(service, validation, table, forecast(store, service=service, total=True), page)


def _choose_split(history: History) -> tuple[dt.date, list[int]] | None:
    """The last year, or the last third if that is shorter, and the horizons that fit in it."""
    known = history.known_days
    held_back = min(_YEAR_DAYS, len(known) // 3, len(known) - MIN_TRAINING_DAYS)
    if held_back < 1:
        return None
    return known[-held_back].item(), [horizon for horizon in _HORIZONS if horizon <= held_back]
