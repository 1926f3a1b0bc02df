from dataclasses import replace

import numpy as np
import pytest

from cabcast.analytics.clustering.zone_types import (
    describe_weeks,
    find_zone_types,
    restore_zone_types,
)
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from tests.support.histories import read_manhattan_hourly

KINDS = np.repeat([0, 1, 2], [9, 6, 4])
DAYS = np.arange("2024-01-03", "2024-02-28", dtype="datetime64[D]")  # from a Wednesday


def simulate(rates, hourly=True, days=DAYS):
    """`rates` is zones × 7 days × 24 hours, from Monday."""
    weekdays = [day.weekday() for day in days.tolist()]
    counts = np.random.default_rng(0).poisson(rates[:, weekdays].transpose(1, 2, 0)).astype(float)
    zones = tuple(map(str, range(len(rates))))
    return History("fleet", zones, days, counts.sum(axis=1), counts if hourly else None)


@pytest.fixture
def rates():
    weeks = np.ones((3, 7, 24))
    weeks[0, :5, 6:9] = weeks[1, :5, 17:21] = 6
    weeks[2, 5:, :4] = 20
    return weeks[KINDS] * np.random.default_rng(1).uniform(5, 200, (len(KINDS), 1, 1))


def test_types_follow_the_shape_and_not_the_size(rates):
    found = find_zone_types(simulate(rates), LocalEngine())
    assert found.types.tolist() == KINDS.tolist()
    assert found.descriptions == ("weekday mornings", "weekday evenings", "weekend nights")
    np.testing.assert_allclose(found.profiles[2], rates[-1].ravel() / rates[-1].sum(), rtol=0.15)


def test_a_type_is_named_first_for_its_own_peak():
    weeks = np.ones((2, 7, 24))
    weeks[:, :5, 12:15] = 8
    weeks[0, :5, :4] = 4
    profiles = weeks.reshape(2, -1) / weeks.sum(axis=(1, 2))[:, None]
    assert describe_weeks(profiles, profiles.mean(axis=0)) == (
        "weekday middays, with more on weekday nights than most",
        "weekday middays",
    )


def test_daily_counts_are_enough(rates):
    found = find_zone_types(simulate(rates, hourly=False), LocalEngine(), k=2)
    assert found.types.tolist() == (KINDS == 2).tolist()
    assert found.descriptions == ("weekdays", "weekends")
    assert found.profiles.shape == (2, 7)


def test_quiet_zones_join_the_types_and_make_none(rates):
    quiet = rates / rates.sum(axis=(1, 2), keepdims=True) * 8
    found = find_zone_types(simulate(np.r_[rates, quiet, 0 * rates[:1]]), LocalEngine())
    assert len(found.descriptions) == 3
    assert found.is_quiet.tolist() == [False] * 19 + [True] * 20
    assert found.types.tolist() == [*KINDS, *KINDS, 0]


@pytest.mark.parametrize("zones", [1, 30])
def test_zones_that_differ_only_by_chance_are_one_type(rates, zones):
    found = find_zone_types(simulate(rates[[0] * zones]), LocalEngine())
    assert found.descriptions == ("an average week",)


def test_unknown_days_are_not_zeros(rates):
    history = simulate(rates)
    history.hourly[3:49:7, :, :4] = np.nan  # most Saturdays, in four zones
    history.hourly[10:20] = np.nan
    found = find_zone_types(history, LocalEngine())
    assert found.types.tolist() == KINDS.tolist()
    np.testing.assert_allclose(found.profiles[0], rates[0].ravel() / rates[0].sum(), rtol=0.15)


def test_too_little_data_is_refused(rates):
    with pytest.raises(CabcastError, match="every day of the week"):
        find_zone_types(simulate(rates, days=DAYS[:6]), LocalEngine())
    with pytest.raises(CabcastError, match="no pickups"):
        find_zone_types(simulate(0 * rates), LocalEngine())
    with pytest.raises(CabcastError, match="at most 19"):
        find_zone_types(simulate(rates), LocalEngine(), k=20)


def test_manhattan_has_nightlife_and_office_zones(data):
    frame = find_zone_types(read_manhattan_hourly(data), LocalEngine()).to_frame()
    described = frame.set_index("zone")["description"]
    east_village, lower_east_side, midtown_center = 79, 148, 161
    assert described[east_village] == described[lower_east_side] == "weekend nights"
    assert described[midtown_center] == "weekday evenings"


def test_types_come_back_from_their_table_while_the_zones_are_the_same(rates):
    rates[0] /= 1e4
    history = simulate(rates)
    found = find_zone_types(history, LocalEngine())
    content = found.to_frame().to_csv(index=False).encode()
    restored = restore_zone_types(history, content)
    assert found.is_quiet.any()
    assert restored.to_frame().equals(found.to_frame())
    np.testing.assert_array_equal(restored.profiles, found.profiles)
    assert restore_zone_types(replace(history, zones=("new", *history.zones[1:])), content) is None
