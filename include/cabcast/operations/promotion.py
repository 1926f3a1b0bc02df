"""The rule that says whether a candidate becomes the current model."""

from dataclasses import dataclass

TOLERANCE = 0.02


@dataclass(frozen=True)
class Comparison:
    """The errors of the candidate (challenger) and the current model (champion) on days
    that neither trained on."""

    challenger_mae: float
    champion_mae: float


@dataclass(frozen=True)
class Verdict:
    is_promoted: bool
    reason: str
    scores: dict[str, float]


def judge(scores: dict[str, float], comparison: Comparison | None) -> Verdict:
    """`comparison` is None for a service's first model."""
    mae, naive_mae = scores["mae"], scores["naive_mae"]
    own = f"MAE {mae:.4g} (MAPE {scores['mape_pct']:.1f}%)"
    naive = f"seasonal naive's {naive_mae:.4g}"
    if comparison is None:
        return Verdict(True, f"it is the first model, with {own} against {naive}", scores)
    if not mae <= naive_mae:
        return Verdict(False, f"its {own} is worse than {naive}", scores)
    rival = (
        f"{comparison.challenger_mae:.4g} against the current model's {comparison.champion_mae:.4g}"
    )
    if not comparison.challenger_mae <= comparison.champion_mae * (1 + TOLERANCE):
        reason = f"on the same days it scores {rival}, over {TOLERANCE:.0%} worse"
        return Verdict(False, reason, scores)
    reason = f"its {own} is no worse than {naive}, and on the same days it scores {rival}"
    return Verdict(True, reason, scores)
