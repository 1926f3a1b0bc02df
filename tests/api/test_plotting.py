import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.backtest.scoring import Validation

DAYS = pd.date_range("2024-03-04", periods=3)


def tabulate(**keys):
    """A row for each combination, with a forecast that grows from row to row."""
    table = pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)
    centre = 10.0 + np.arange(len(table))
    edges = {"lo80": centre - 1, "hi80": centre + 1, "lo95": centre - 2, "hi95": centre + 2}
    return table.assign(forecast=centre, **edges, mean=centre)


def list_titles(figure):
    return [note.text for note in figure.layout.annotations]


@pytest.mark.parametrize("time", ["date", "time", "ds"])
def test_a_series_is_drawn_in_order_inside_its_bands(time):
    wide, narrow, line = cabcast.plot(tabulate(**{time: DAYS})[::-1]).data
    assert (list(pd.to_datetime(line.x)), list(line.y)) == (list(DAYS), [10, 11, 12])
    assert list(narrow.y) == [9, 10, 11, 13, 12, 11]
    assert list(wide.y) == [8, 9, 10, 14, 13, 12]


@pytest.mark.parametrize("keys", [{}, {"zone": ["all"]}])
def test_a_single_row_is_drawn_with_thick_lines_for_its_bands(keys):
    wide, narrow, line = cabcast.plot(tabulate(date=DAYS[:1], **keys)).data
    assert (list(wide.y), list(narrow.y), list(line.y)) == ([8, 12], [9, 11], [10])
    assert wide.line.width > 10


def test_of_many_series_the_busiest_are_shown_and_the_title_says_so():
    figure = cabcast.plot(tabulate(unique_id=pd.Categorical(range(2000)), ds=DAYS))
    assert list_titles(figure) == [str(number) for number in range(1999, 1987, -1)]
    assert "12 busiest of 2,000" in figure.layout.title.text


def test_names_stay_text_and_two_zones_may_share_one():
    table = tabulate(zone=[1, 2], date=DAYS).assign(name="<b>$5$</b> %{y}")
    assert list_titles(cabcast.plot(table)) == ["&lt;b&gt;&#36;5&#36;&lt;/b&gt; &#37;{y}"] * 2


def test_a_validation_shows_its_first_horizon_and_each_shift():
    table = tabulate(horizon=[1, 7], date=DAYS, shift=["06-18", "18-06"], zone=["all"])
    figure = cabcast.plot(Validation(table.assign(actual=5), *[pd.DataFrame()] * 3))
    assert {trace.name: trace.visible for trace in figure.data if trace.showlegend} == {
        "Horizon 1, Shift 06-18": True,
        "Horizon 1, Shift 18-06": True,
        "Horizon 7, Shift 06-18": "legendonly",
        "Horizon 7, Shift 18-06": "legendonly",
        "Actual": None,
    }
    assert list_titles(figure) == ["All zones"]


def test_a_nowcast_of_one_series_has_no_bands():
    times = pd.date_range("2024-03-04", periods=6, freq="h")
    nowcast = cabcast.nowcast(pd.DataFrame({"time": times, "value": range(6)}), steps=2)
    [line] = cabcast.plot(nowcast).data
    assert list(line.y) == list(nowcast.table["forecast"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("forecast.csv", "not a str"),
        (pd.DataFrame({"ds": DAYS, "y": 1}), "has: ds, y"),
        (tabulate(date=DAYS)[:0], "no rows"),
    ],
)
def test_what_is_no_forecast_is_refused(given, message):
    with pytest.raises(cabcast.CabcastError, match=message):
        cabcast.plot(given)
