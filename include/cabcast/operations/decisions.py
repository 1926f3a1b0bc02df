"""The rules that say when to retrain, and whether a candidate becomes the current model."""

from dataclasses import dataclass

from cabcast.forecasting.track_record.outcomes import Shortfall, find_shortfall
from cabcast.operations.notes import DECISION, Note
from cabcast.store import Store
from cabcast.store.models import fingerprint_demand
from cabcast.store.snapshot import Snapshot

TOLERANCE = 0.02

_CLAIMED_SHORTFALL = Note("shortfall.json", Shortfall)


@dataclass(frozen=True)
class Verdict:
    is_promoted: bool
    reason: str
    scores: dict[str, float]


def has_new_data(snapshot: Snapshot, service: str) -> bool:
    """Whether the demand is new to the stored models, and to the last candidate, refused or not."""
    if service not in snapshot.catalog.list_services():
        return False
    models = snapshot.catalog.services[service].models
    if not models:
        return True
    seen = {model.demand_fingerprint for model in models}
    if decision := DECISION.read(snapshot, service):
        seen.add(decision.demand_fingerprint)
    return fingerprint_demand(snapshot.catalog, service) not in seen


def claim_retraining(store: Store, service: str) -> bool:
    """Whether the service's forecasts have fallen behind seasonal naive on new days.

    Days count towards one retraining only, so one that does not help is not repeated at once.
    """
    shortfall, claimed = store.read(
        lambda s: (find_shortfall(s, service), _CLAIMED_SHORTFALL.read(s, service))
    )
    if not shortfall or (claimed and shortfall.first_day <= claimed.last_day):
        return False
    _CLAIMED_SHORTFALL.write(store, service, shortfall)
    return True


def judge(scores: dict[str, float], comparison: tuple[float, float] | None) -> Verdict:
    """`comparison` has the MAE of the candidate and of the current model, on days that neither
    trained on. It is None for a service's first model."""
    mae, naive_mae = scores["mae"], scores["naive_mae"]
    own = f"MAE {mae:.4g} (MAPE {scores['mape_pct']:.1f}%)"
    naive = f"seasonal naive's {naive_mae:.4g}"
    if comparison is None:
        return Verdict(True, f"it is the first model, with {own} against {naive}", scores)
    if not mae <= naive_mae:
        return Verdict(False, f"its {own} is worse than {naive}", scores)
    challenger, champion = comparison
    rival = f"{challenger:.4g} against the current model's {champion:.4g}"
    if not challenger <= champion * (1 + TOLERANCE):
        reason = f"on the same days it scores {rival}, over {TOLERANCE:.0%} worse"
        return Verdict(False, reason, scores)
    reason = f"its {own} is no worse than {naive}, and on the same days it scores {rival}"
    return Verdict(True, reason, scores)
