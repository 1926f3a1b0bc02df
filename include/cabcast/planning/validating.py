"""One validation, of whichever kind was asked for: by day or hour, by area, or by lead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.backtest import rolling_origin
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rival import read_rival
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.forecast import name_zones
from cabcast.forecasting.intraday.backtest import validate_leads
from cabcast.forecasting.intraday.profile import REACH_SECONDS
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.planning.areas import choose_areas
from cabcast.planning.backtest import validate_areas
from cabcast.planning.outlook import Request
from cabcast.store.dataset import Dataset
from cabcast.tables import TableSource


@dataclass(frozen=True)
class Trial:
    """The arguments of `cabcast.validate`. The request has `every`, `by` and `shifts`."""

    plan: ValidationPlan
    request: Request
    settings: TrainingSettings
    leads: Sequence[int] = ()
    by_round: bool = False
    against: "TableSource | None" = None

    def __post_init__(self) -> None:
        for_days = {
            option("horizon"): self.plan.horizons != ValidationPlan.horizons,
            option("gap"): self.plan.gap,
            option("scores", "rounds"): self.by_round,
            option("by"): self.request.by is not None,
            option("shifts"): self.request.shifts,
        }
        given = " and ".join(name for name, is_given in for_days.items() if is_given)
        if self.is_by_lead and given:
            raise CabcastError(
                f"The next hours are scored by {option('lead')}, in each zone. Leave out {given}."
            )
        if self.by_round and not self.request.is_by_zone:
            raise CabcastError(
                f"{option('scores', 'rounds')} is for zones' days. Leave out {option('by')} and "
                f"{option('shifts')}."
            )

    @property
    def is_by_lead(self) -> bool:
        return bool(self.leads) or self.request.every in ("15min", "30min")

    def run(self, data: Dataset, engine: Engine, checkpoints: Location) -> Validation:
        """By lead, the data has its steps. The leads default to the first and the last."""
        history, plan, request, settings = data.history, self.plan, self.request, self.settings
        rival = None
        if self.against is not None:
            lookup = ZoneLookup(history.zones, data.names_by_id)
            rival = read_rival(self.against, request.options, data.timezone, lookup)
        if self.is_by_lead:
            assert data.fine
            leads, span = self.leads or (1, REACH_SECONDS // data.fine.step_seconds), plan.span
            found = validate_leads(
                history, data.fine, span, leads, settings, engine, checkpoints, rival
            )
        elif request.is_by_zone:
            plan = replace(plan, every=request.period)
            found = rolling_origin.validate(
                history, plan, settings, engine, checkpoints, self.by_round, rival
            )
        else:
            plan, areas = (
                replace(plan, every=request.period),
                choose_areas(request.by, history.zones, data.names),
            )
            fit = partial(Model.fit, settings=settings, engine=engine, checkpoints=checkpoints)
            return validate_areas(history, plan, areas, request.spans, data.timezone, fit, rival)
        return replace(found, forecasts=name_zones(found.forecasts, data.names_by_id))
