"""The page itself: first what needs a person, then each service."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.operations.airflow.page.rendering import render
from cabcast.operations.airflow.page.services import describe_service
from cabcast.operations.health import ask_for_timezone, list_faults
from cabcast.operations.inbox.troubles import list_troubles
from cabcast.operations.notes import FRESH_MINUTES
from cabcast.operations.problems import Failures, Problem, read_failures
from cabcast.store import Store


def render_overview(
    store: Store,
    open_inbox: Callable[[], Location],
    check_runs: Callable[[Collection[str]], list[Problem]],
) -> str:
    """`check_runs` is given the failed runs whose cause is known."""
    catalog, failures, views = store.catalog(), Failures(), []
    problems: list[Problem] = []

    @contextmanager
    def isolating(subject: str) -> Iterator[None]:
        """A part that cannot be read becomes a problem, and the rest of the page still shows."""
        try:
            yield
        except (CabcastError, OSError) as error:
            problems.append(Problem(subject, str(error)))

    with isolating("The store"):
        failures = store.read(read_failures)
    problems += check_runs(failures.explained_runs)
    if request := ask_for_timezone(catalog):
        problems.append(Problem("Time zone", request))
    with isolating("The inbox"):
        problems += list_troubles(store, open_inbox())
    for service in catalog.list_services():
        with isolating(service):
            views.append(store.read(partial(describe_service, service=service)))
            if faults := list_faults(store, views[-1].status):
                problems.append(Problem(service, "\n".join(faults)))
    return render(
        "overview.html",
        store=str(store.root),
        catalog=catalog,
        failures=failures.open,
        problems=problems,
        views=views,
        fresh_minutes=FRESH_MINUTES,
    )
