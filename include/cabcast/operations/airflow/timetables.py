"""The DAGs' schedules. The plugin registers them, so that the scheduler can load them."""

import datetime as dt
from collections.abc import Iterable
from typing import Any, Self

import pendulum
from airflow.timetables.base import DagRunInfo, TimeRestriction
from airflow.timetables.trigger import CronPartitionTimetable, CronTriggerTimetable

from cabcast.operations.settings import MONTHS_BEHIND

# Midnight in any time zone from UTC-10 to UTC+13:45, moved on by this, has the same date in UTC.
_EASTERNMOST_OFFSET = dt.timedelta(hours=13, minutes=45)


class CronFromStart(CronTriggerTimetable):
    """A cron schedule in UTC, with no run before `start`.

    A DAG's own `start_date` would do that too. But Airflow then gives no tasks to a run that is
    triggered with an earlier logical date, and calls it a success.
    """

    def __init__(self, cron: str, start: dt.datetime | None, **options: Any) -> None:
        super().__init__(cron, timezone="UTC", **options)
        self._start = pendulum.instance(start) if start else None

    def serialize(self) -> dict[str, Any]:
        return {"cron": self._expression, "start": self._start and self._start.isoformat()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["cron"], data["start"] and dt.datetime.fromisoformat(data["start"]))

    def next_dagrun_info_v2(
        self, *, last_dagrun_info: DagRunInfo | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        restriction = restriction._replace(earliest=restriction.earliest or self._start)
        return super().next_dagrun_info_v2(
            last_dagrun_info=last_dagrun_info, restriction=restriction
        )


class TlcMonths(CronFromStart, CronPartitionTimetable):
    """A run's partition key is the month that it loads, such as 2019-01."""

    def __init__(self, cron: str, start: dt.datetime | None) -> None:
        super().__init__(cron, start, run_offset=-MONTHS_BEHIND, key_format="%Y-%m")

    def next_dagrun_info_v2(
        self, *, last_dagrun_info: DagRunInfo | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        # Airflow schedules onwards from the run with the highest partition date. If that date were
        # the loaded month, a backfill of a later month would outrank this run, and Airflow would
        # create it again at every parse. So it is the run's own time, plus a second that keeps it
        # apart from a backfill's run for that month.
        run = super().next_dagrun_info_v2(
            last_dagrun_info=last_dagrun_info, restriction=restriction
        )
        return run and run._replace(partition_date=run.run_after.add(seconds=1))

    def iter_partition_dagrun_infos(
        self, *, earliest: dt.datetime, latest: dt.datetime
    ) -> Iterable[DagRunInfo]:
        """Each month that the dates touch, if it has ended: a later one would stall a backfill."""
        first, last = (_find_picked_month(bound) for bound in (earliest, latest))
        ended = pendulum.now("UTC").start_of("month").subtract(months=1)
        return super().iter_partition_dagrun_infos(earliest=first, latest=min(last, ended))


def _find_picked_month(bound: dt.datetime) -> pendulum.DateTime:
    """The Backfill form sends 00:00 or 23:59 of the browser's day as UTC, without its time zone."""
    midnight = pendulum.instance(bound).in_timezone("UTC")
    if midnight.minute % 15 == 14:  # 23:59, since every offset is a multiple of 15 minutes
        midnight = midnight.subtract(hours=23, minutes=59)
    return (midnight + _EASTERNMOST_OFFSET).start_of("month")
