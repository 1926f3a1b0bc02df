"""The DAGs' schedules. The plugin registers them, so that the scheduler can load them."""

import datetime as dt
from collections.abc import Iterable
from typing import Any, Self

import pendulum
from airflow.timetables.base import DagRunInfo, TimeRestriction
from airflow.timetables.trigger import CronPartitionTimetable, CronTriggerTimetable

from cabcast.operations.settings import MONTHS_BEHIND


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
        # Airflow goes on from the run with the highest partition date. Were that date the loaded
        # month's, a backfill of a later month would hide this run, which would then be made again
        # at every parse. The second keeps a backfill from taking this run for one of its own.
        run = super().next_dagrun_info_v2(
            last_dagrun_info=last_dagrun_info, restriction=restriction
        )
        return run and run._replace(partition_date=run.run_after.add(seconds=1))

    def iter_partition_dagrun_infos(
        self, *, earliest: dt.datetime, latest: dt.datetime
    ) -> Iterable[DagRunInfo]:
        """A backfill stops at the last month that has ended. A later one would keep it open."""
        ended = pendulum.now("UTC").start_of("month").subtract(seconds=1)
        return super().iter_partition_dagrun_infos(earliest=earliest, latest=min(latest, ended))
