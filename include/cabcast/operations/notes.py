"""Small JSON notes that unattended runs keep about a service, for each other and for the page."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from cabcast.store import Store, paths
from cabcast.store.snapshot import Change, Snapshot

FRESH_MINUTES = 30

Content = TypeVar("Content")


@dataclass(frozen=True)
class Note(Generic[Content]):
    file: str
    type: type[Content]

    def read(self, snapshot: Snapshot, service: str) -> Content | None:
        path = paths.of_service("decisions", service, self.file)
        if not snapshot.holds(path):
            return None
        return msgspec.json.decode(snapshot.read(path), type=self.type)

    def put(self, change: Change, service: str, content: Content) -> None:
        change.put(paths.of_service("decisions", service, self.file), msgspec.json.encode(content))

    def write(self, store: Store, service: str, content: Content) -> None:
        with store.writing() as change:
            self.put(change, service, content)


class Decision(msgspec.Struct, frozen=True):
    """What the last retraining decided."""

    is_promoted: bool
    reason: str
    demand_fingerprint: str
    made_at: dt.datetime
    model_id: str | None = None  # the model that was current afterwards


class Experiment(msgspec.Struct, frozen=True):
    trained_until: dt.date
    validated_until: dt.date | None
    settings: dict[str, Any]
    scores: list[dict[str, float | None]]  # a row for each horizon
    made_at: dt.datetime


class ForecastOrigin(msgspec.Struct, frozen=True):
    """Where the newest stored forecast came from. The current model may be another by now."""

    model_id: str | None
    made_at: dt.datetime


class MovesOrigin(msgspec.Struct, frozen=True):
    """The newest file of cabs. While it is fresh, the newest stored moves were planned from it."""

    file: str
    written_at: dt.datetime
    is_planned: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def minutes_old(self) -> int:
        return max(0, (dt.datetime.now(dt.UTC) - self.written_at) // dt.timedelta(minutes=1))

    @property
    def is_fresh(self) -> bool:
        return self.minutes_old < FRESH_MINUTES


DECISION = Note("last.json", Decision)
EXPERIMENT = Note("experiment.json", Experiment)
FORECAST_ORIGIN = Note("forecast.json", ForecastOrigin)
MOVES_ORIGIN = Note("moves.json", MovesOrigin)
