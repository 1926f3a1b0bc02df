import datetime as dt
from zoneinfo import ZoneInfo

import pytest

pytestmark = pytest.mark.airflow

ZONES = ("Pacific/Honolulu", "America/New_York", "UTC", "Asia/Kathmandu", "Pacific/Auckland")


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("04-01T00:00", "05-31T23:59:59.999"),  # as the form fills in the times
        ("04-01T00:00", "05-01T23:59"),
        ("04-01T00:00", "05-01T00:00"),  # as `make backfill` and Airflow's command line do
        ("04-30T00:00", "05-31T00:00"),
    ],
)
def test_a_backfill_has_the_months_of_the_days_that_were_picked(
    zone, first, last, tmp_path, monkeypatch
):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from cabcast.operations.airflow.timetables import TlcMonths

    earliest, latest = (
        dt.datetime.fromisoformat(f"2022-{day}").replace(tzinfo=ZoneInfo(zone)).astimezone(dt.UTC)
        for day in (first, last)
    )
    runs = TlcMonths("0 0 1 * *", None).iter_partition_dagrun_infos(
        earliest=earliest, latest=latest
    )
    assert [run.partition_key for run in runs] == ["2022-04", "2022-05"]
