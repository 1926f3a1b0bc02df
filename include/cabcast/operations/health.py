"""What is amiss with a service's data or model, in the operator's terms."""

from cabcast.core.wording import speaking
from cabcast.forecasting.intraday.registry import is_fresh
from cabcast.forecasting.track_record.outcomes import read_judged_status
from cabcast.operations.candidates import describe_shortfall
from cabcast.operations.notices import notify
from cabcast.operations.settings import INGEST_DAG
from cabcast.operations.wording import OPTIONS_FILE, Forms
from cabcast.sources.trips.tlc import TLC_SERVICES
from cabcast.store import Store
from cabcast.store.catalog import Catalog
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import ServiceStatus


def read_service_status(snapshot: Snapshot, service: str) -> ServiceStatus:
    with speaking(Forms):
        return read_judged_status(snapshot, [service], snapshot.catalog.city.today()).services[0]


def list_faults(store: Store, status: ServiceStatus) -> list[str]:
    """What fails `status --check`, with the operator's way to mend it."""
    if status.model is None and (shortfall := describe_shortfall(store, status.name)):
        return [shortfall]
    refill = "Put its newer trips in the inbox."
    if status.name in TLC_SERVICES:
        refill = f"Backfill the later months in `{INGEST_DAG}`."
    return [
        problem + (f" {refill}" if "data is stale" in problem else "")
        for problem in status.problems
    ]


def ask_for_timezone(catalog: Catalog) -> str | None:
    """Only live demand needs one: the next hours and the moves go by the local clock."""
    if catalog.city.timezone or not any(is_fresh(catalog, s) for s in catalog.list_services()):
        return None
    return (
        "The store has none, so it cannot tell how fresh the trips are, and files of cabs wait. "
        'Put `{"timezone": "America/New_York"}`, with your own zone, in '
        f"`{OPTIONS_FILE}` beside the next file in the inbox, or run "
        "`cabcast configure --timezone ZONE`."
    )


def check_service(store: Store, service: str) -> list[str]:
    faults = list_faults(store, store.read(lambda s: read_service_status(s, service)))
    if faults:
        notify("\n".join(faults))
    return faults
