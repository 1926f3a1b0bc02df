"""The pages of `alerts` and `nowcast`: one series, with what was expected of it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.spread import UNJUDGED_ROWS
from cabcast.analytics.series.series import count_decimals
from cabcast.core.clock import infer_step
from cabcast.reporting.page import AMBER, BLUE, INK, RED, render_page
from cabcast.reporting.wording import say_count

if TYPE_CHECKING:
    from cabcast.analytics.svr.nowcast import Nowcast

MOST_ROWS = 30_000
OPENING_ROWS = 600
MOST_EPISODES = 200
LEAD_IN_ROWS = 144
# A line is not drawn across a gap of more than this many usual steps.
LONGEST_JOINED = 12
_BAND = "rgba(31, 95, 191, 0.16)"
_HEADINGS = {"lo": "Band from", "hi": "Band to"}

Trace = dict[str, Any]


def say_verdict(alerts: int, judged_rows: int) -> str:
    if not judged_rows:
        return f"Too few rows to judge. A band starts after the first {UNJUDGED_ROWS} values"
    found = say_count(alerts, "alert") if alerts else "No alerts"
    return f"{found} in the {say_count(judged_rows, 'row')} that could be judged"


def render_alerts(title: str, verdict: str, table: pd.DataFrame, episodes: pd.DataFrame) -> str:
    rows = table.dropna(subset="time").sort_values("time", kind="stable")
    drawn = _mark_gaps(rows.tail(MOST_ROWS))
    alerted = drawn[drawn["alert"] == 1]
    marker = {"color": RED, "size": 10, "line": {"color": "#fff", "width": 1}}
    traces = [
        _draw_band(drawn),
        _draw_line(drawn, "baseline", "Baseline", BLUE),
        _draw_line(drawn, "value", "Value", INK),
        _draw_line(alerted, "value", "Alert", RED) | {"mode": "markers", "marker": marker},
    ]
    latest = (
        frame.iloc[::-1].head(MOST_EPISODES).to_dict("records")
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
    drawn = _mark_gaps(table.tail(MOST_ROWS))
    forecast = _draw_line(drawn, "forecast", "Forecast", AMBER)
    traces = [
        _draw_line(drawn, "actual", "Actual", INK),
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
        """A band's edge must not look like the reading that crossed it."""
        more = next((n for n in range(decimals, 12) if round(value, n) != round(reading, n)), 0)
        return f"{value:z,.{more}f}" if more > decimals else amount(value)

    latest = drawn.set_index("time").dropna(how="all").tail(OPENING_ROWS)
    table = [[_HEADINGS.get(column, column.title()) for column in drawn.columns]]
    table += [[time.strftime(form), *map(amount, row)] for time, *row in latest.itertuples()]
    return render_page(
        template,
        figure=_lay_out(traces, times, decimals) | {"table": table},
        most_rows=MOST_ROWS,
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
    blanks = pd.DataFrame({"time": times[:-1][np.diff(times) > LONGEST_JOINED * step] + step})
    return pd.concat([rows, blanks]).sort_values("time", kind="stable", ignore_index=True)


def _draw_line(rows: pd.DataFrame, column: str, name: str, colour: str) -> Trace:
    return {
        "name": name,
        "x": rows["time"].to_numpy("datetime64[s]"),
        "y": rows[column].to_numpy(),
        "mode": "lines",
        "line": {"color": colour, "width": 1},
    }


def _draw_band(rows: pd.DataFrame) -> Trace:
    """One closed outline for each stretch, since a fill between two lines would bridge the gaps."""
    times, edges = [np.empty(0, "datetime64[s]")], [np.empty(0)]
    is_blank = rows["hi"].isna()
    for _, stretch in rows[~is_blank].groupby(is_blank.cumsum()):
        along = stretch["time"].to_numpy("datetime64[s]")
        times += [along, along[::-1], along[:1]]
        edges += [stretch["hi"].to_numpy(), stretch["lo"].to_numpy()[::-1], np.array([np.nan])]
    return {
        "name": "Band",
        "x": np.concatenate(times),
        "y": np.concatenate(edges),
        "mode": "none",
        "fill": "toself",
        "fillcolor": _BAND,
        "hoverinfo": "skip",
    }


def _lay_out(traces: list[Trace], times: pd.Series, decimals: int) -> dict[str, Any]:
    """A long series opens on its latest rows, with a slider over the whole."""
    axis: dict[str, Any] = {"type": "date"}
    if len(times) > OPENING_ROWS:
        axis["range"] = times.iloc[[-OPENING_ROWS, -1]].to_numpy("datetime64[s]")
        axis["rangeslider"] = {"thickness": 0.12}
    amounts = {"hoverformat": f",.{decimals}~f"}
    return {"data": traces, "layout": {"hovermode": "x unified", "xaxis": axis, "yaxis": amounts}}
