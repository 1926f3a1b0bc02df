import pandas as pd
import pytest

import cabcast
from tests.support.towns import simulate_trips


@pytest.fixture(scope="package")
def log():
    """The store holds it up to Saturday 9 March. That night the clocks go forward."""
    trips = simulate_trips("2024-01-08", "2024-03-18")
    return trips[trips["pickup_time"].dt.floor("h") != "2024-03-10 02:00"]


@pytest.fixture(scope="package")
def store(tmp_path_factory, log):
    store = tmp_path_factory.mktemp("planning")
    cabcast.configure(store, timezone="America/New_York")
    names = {"zone": ["north", "south", "port"], "name": ["=Hill", "<b>Vale", "Quay"]}
    cabcast.ingest(store, pd.DataFrame(names).assign(borough=["Town", "Town", "Coast"]))
    cabcast.ingest(store, log[log["pickup_time"] < "2024-03-09"], service="fleet")
    cabcast.train(store, model="gp")
    return store
