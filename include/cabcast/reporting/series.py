"""The pages of `alerts` and `nowcast`: one series, with what was expected of it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.spread import UNJUDGED_ROWS
from cabcast.analytics.series.series import count_decimals
from cabcast.core.clock import infer_step
from cabcast.reporting.charts import Trace, draw_band, draw_line
from cabcast.reporting.page import AMBER, BLUE, INK, RED, render_page
from cabcast.reporting.wording import say_count

if TYPE_CHECKING:
    from cabcast.analytics.svr.nowcast import Nowcast

MAX_ROWS = 30_000
OPENING_ROWS = 600
MAX_EPISODES = 200
LEAD_IN_ROWS = 144
# A line is not drawn across a gap of more than this many usual steps.
MAX_JOINED_STEPS = 12
_HEADINGS = {"lo": "Band from", "hi": "Band to"}


def summarise_alerts(alerts: int, judged_rows: int) -> str:
    if not judged_rows:
        return f"Too few rows to judge. A band starts after the first {UNJUDGED_ROWS} values"
    found = say_count(alerts, "alert") if alerts else "No alerts"
    return f"{found} in the {say_count(judged_rows, 'row')} that could be judged"


def render_alerts(title: str, verdict: str, table: pd.DataFrame, episodes: pd.DataFrame) -> str:
    rows = table.dropna(subset="time").sort_values("time", kind="stable")
    drawn = _mark_gaps(rows.tail(MAX_ROWS))
    alerted = drawn[drawn["alert"] == 1]
    marker = {"color": RED, "size": 10, "line": {"color": "#fff", "width": 1}}
    traces = [
        draw_band(drawn, "lo", "hi", BLUE, 0.16) | {"name": "Band"},
        _draw_column(drawn, "baseline", BLUE),
        _draw_column(drawn, "value", INK),
        _draw_column(alerted, "value", RED)
        | {"name": "Alert", "mode": "markers", "marker": marker},
    ]
    latest = (
        frame.iloc[::-1].head(MAX_EPISODES).to_dict("records")
        for frame in (rows[rows["alert"] == 1], episodes)
    )
    return _render(
        "series_alerts.html",
        traces,
        drawn[["time", "value", "baseline", "lo", "hi"]],
        rows["value"].to_numpy(),
        title=title,
        rows=len(rows),
        verdict=verdict,
        count=len(episodes),
        episodes=list(zip(*latest, strict=True)),
    )


def render_nowcast(nowcast: "Nowcast") -> str:
    table, past = nowcast.table, nowcast.series[-LEAD_IN_ROWS:]
    is_test = bool(table["actual"].notna().any())
    if not is_test:
        table = pd.concat([pd.DataFrame({"time": past.times, "actual": past.values}), table])
    drawn = _mark_gaps(table.tail(MAX_ROWS))
    forecast = _draw_column(drawn, "forecast", AMBER)
    traces = [
        _draw_column(drawn, "actual", INK),
        forecast | {"mode": "lines" if is_test else "lines+markers"},
    ]
    return _render(
        "series_nowcast.html",
        traces,
        drawn[["time", "actual", "forecast"]],
        nowcast.series.values,
        title=nowcast.title,
        rows=len(table),
        setting=nowcast.nowcaster and nowcast.nowcaster.regression.setting,
        score=_say_score,
        description=nowcast.description,
        scores=nowcast.scores.to_dict("records"),
        steps=[] if is_test else nowcast.table.to_dict("records"),
    )


def _render(
    template: str, traces: list[Trace], drawn: pd.DataFrame, values: np.ndarray, **context: object
) -> str:
    """Amounts and times are as fine as the series' own, in the tables and on hover alike."""
    times, decimals = drawn["time"], count_decimals(values)
    has_seconds, has_clock = times.dt.second.any(), (times != times.dt.normalize()).any()
    form = "%a %d %b %Y" + (", %H:%M:%S" if has_seconds else ", %H:%M" if has_clock else "")

    def amount(value: float) -> str:
        return "" if np.isnan(value) else f"{value:z,.{decimals}f}".removesuffix(".0")

    def edge(value: float, reading: float) -> str:
        """A band's edge, with enough decimals to differ from the reading that crossed it."""
        more = next((n for n in range(decimals, 12) if round(value, n) != round(reading, n)), 0)
        return f"{value:z,.{more}f}" if more > decimals else amount(value)

    latest = drawn.set_index("time").dropna(how="all").tail(OPENING_ROWS)
    table = [[_HEADINGS.get(column, column.title()) for column in drawn.columns]]
    table += [[time.strftime(form), *map(amount, row)] for time, *row in latest.itertuples()]
    return render_page(
        template,
        figure=_lay_out(traces, times, decimals) | {"table": table},
        most_rows=MAX_ROWS,
        amount=amount,
        edge=edge,
        moment=lambda time: time.strftime(form),
        **context,
    )


def _say_score(score: float) -> str:
    if np.isnan(score):
        return ""
    return f"{score:,.0f}" if 1000 <= abs(score) < 1e12 else f"{score:.4g}"


def _mark_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Puts a blank row in each long gap."""
    times = rows["time"].to_numpy("datetime64[s]")
    step = np.timedelta64(infer_step(times), "s")
    blanks = pd.DataFrame({"time": times[:-1][np.diff(times) > MAX_JOINED_STEPS * step] + step})
    rows = pd.concat([rows.assign(time=times), blanks])
    return rows.sort_values("time", kind="stable", ignore_index=True)


def _draw_column(rows: pd.DataFrame, column: str, colour: str) -> Trace:
    return draw_line(rows["time"], rows[column], colour, name=column.title())


def _lay_out(traces: list[Trace], times: pd.Series, decimals: int) -> dict[str, Any]:
    """A long series opens on its latest rows, with a slider over the whole."""
    axis: dict[str, Any] = {"type": "date"}
    if len(times) > OPENING_ROWS:
        axis["range"] = times.iloc[[-OPENING_ROWS, -1]].to_numpy("datetime64[s]")
        axis["rangeslider"] = {"thickness": 0.12}
    amounts = {"hoverformat": f",.{decimals}~f"}
    return {"data": traces, "layout": {"hovermode": "x unified", "xaxis": axis, "yaxis": amounts}}
