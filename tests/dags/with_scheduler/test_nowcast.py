import os

import pandas as pd
import pytest

import cabcast
from cabcast.operations.settings import NOWCAST_DAG
from tests.support.logs import between, save, simulate_log
from tests.support.towns import simulate_trips

pytestmark = pytest.mark.airflow


def test_a_fresh_fleet_gets_its_next_hours_and_a_late_one_costs_nothing(airflow):
    store, now = airflow.store, pd.Timestamp.now("UTC").tz_localize(None)
    start, earlier = now - pd.Timedelta(days=31), now - pd.Timedelta(hours=6)
    cabcast.configure(store, timezone="UTC")
    logs = {"owls": simulate_trips(start, now), "late": simulate_log("2024-01-01", "2024-02-01")}
    for service, log in logs.items():
        cabcast.ingest(store, between(log, "2024-01-01", earlier), service=service)
        cabcast.train(store, service=service, workers=1, rounds=1)
    os.utime(save(between(logs["owls"], earlier, now), airflow.inbox / "owls/new.csv"), (0, 0))
    save(pd.DataFrame({"zone": ["port"], "cabs": 9}), airflow.inbox / "owls/cabs (1).csv")

    tasks = airflow.finish(airflow.api.trigger(NOWCAST_DAG))
    assert tasks["service.nowcast"] == tasks["service.alerts"] == tasks["moves"] == "success"
    [moves] = store.root.path.glob("moves/service=owls/*")
    assert set(pd.read_csv(moves)["from_zone"]) == {"port"}
    [nowcast], [alerts] = (store.root.path.glob(f"{kind}/*/*") for kind in ("nowcasts", "alerts"))
    assert nowcast.parent.name == alerts.parent.name == "service=owls"
    assert pd.Timestamp(pd.read_csv(nowcast)["time"][0]) > now - pd.Timedelta(hours=1)
    viewer = airflow.log_in("viewer")
    for name, file in {"moves": moves, "nowcast": nowcast}.items():
        rows = viewer.get(f"{airflow.url}/cabcast/{name}.json").json()
        assert [row["service"] for row in rows] == ["owls"] * len(pd.read_csv(file))
    assert viewer.get(f"{airflow.url}/cabcast/moves.json?service=late").status_code == 404

    tasks = airflow.finish(airflow.api.trigger(NOWCAST_DAG))
    assert tasks["service.nowcast"] == "skipped"


def test_a_step_that_fails_in_every_run_sends_one_notice(airflow):
    for _ in range(2):
        airflow.finish(airflow.api.trigger(NOWCAST_DAG, service="nobody"), "failed")
    [notice] = airflow.publishers.notices
    assert "failed at choose_services" in notice
