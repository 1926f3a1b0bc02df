"""How the issued forecasts have done, as the page shows it."""

import datetime as dt
from dataclasses import dataclass, replace

from cabcast.forecasting.track_record.scoring import read_recent_record
from cabcast.store.snapshot import Snapshot

_MOST_ROWS = 7


@dataclass(frozen=True)
class RecentScores:
    first_day: dt.date
    last_day: dt.date
    overall: dict[str, float]
    by_lead: dict[str, dict[str, float]]  # by a lead, or a range of them


def describe_recent_scores(snapshot: Snapshot, service: str) -> RecentScores | None:
    record = read_recent_record(snapshot, service)
    if record is None:
        return None
    leads = record.rows["lead"]
    width = (leads.max() - leads.min()) // _MOST_ROWS + 1
    by_lead = {}
    for _, rows in record.rows.groupby((leads - leads.min()) // width):
        ends = dict.fromkeys(map(str, (rows["lead"].min(), rows["lead"].max())))
        by_lead[" to ".join(ends)] = replace(record, rows=rows).score()
    return RecentScores(record.first_day, record.last_day, record.score(), by_lead)
