"""What a timeline knows of excluded days."""

import numpy as np

from cabcast.core.history import Event, History
from cabcast.forecasting.features.timeline import build_city_timeline
from cabcast.forecasting.features.weather import learn_normals


def test_a_zone_counts_its_own_excluded_days_and_the_citys_once():
    days, daily = np.arange("2024-01-01", "2024-01-31", dtype="M8[D]"), np.full((30, 2), 50.0)
    daily[20:25], daily[10:12, 1], daily[22:, 1] = np.nan, np.nan, np.nan
    spans = [(None, 20, 24), ("b", 10, 11), ("b", 22, 29)]
    events = tuple(
        Event("Works", *days[[first, last]].tolist(), zone=zone, exclude=True)
        for zone, first, last in spans
    )
    history = History(service="fleet", zones=("a", "b"), days=days, daily=daily, events=events)
    city = build_city_timeline(history, learn_normals(history.weather), days_ahead=2)
    origins, asked = np.array([11, 12, 24, 29]), np.array([12, 13, 25, 31])
    expected = np.array([[0, 2, 0], [0, 0, 0], [5, 6, 5], [0, 10, 0]])
    np.testing.assert_array_equal(city.count_excluded(origins, asked), expected)
    alone = city.select(np.array([1]))
    np.testing.assert_array_equal(alone.count_excluded(origins, asked), expected[:, 1:])
