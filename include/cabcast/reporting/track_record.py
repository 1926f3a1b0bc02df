"""How the forecasts that were really issued have turned out."""

from dataclasses import dataclass
from typing import Any

from cabcast.forecasting.track_record.outcomes import Shortfall, find_shortfall
from cabcast.forecasting.track_record.scoring import read_recent_record, read_track_record
from cabcast.reporting.wording import say_span
from cabcast.store.snapshot import Snapshot


@dataclass(frozen=True)
class IssuedScores:
    span: str
    is_recent: bool
    overall: dict[str, float]
    by_lead: list[dict[Any, Any]]
    shortfall: Shortfall | None  # of the current model, if it is too steady to be chance

    @property
    def is_behind(self) -> bool:
        """By at least a percent of seasonal naive's error, the least that the page would show."""
        return self.overall["mae"] > 1.01 * self.overall["naive_mae"]


def read_issued_scores(snapshot: Snapshot, service: str) -> IssuedScores | None:
    """Of the newest days scored, however old they are."""
    covered, recent = (
        snapshot.catalog.services[service].covered,
        read_recent_record(snapshot, service),
    )
    record = recent or read_track_record(snapshot, service, (covered[0][0], covered[-1][1]))
    if record is None:
        return None
    record = record.keep_newest()
    return IssuedScores(
        span=say_span(record.first_day, record.last_day),
        is_recent=recent is not None,
        overall=record.score(),
        by_lead=record.score_by("lead").to_dict("records"),
        shortfall=find_shortfall(snapshot, service),
    )
