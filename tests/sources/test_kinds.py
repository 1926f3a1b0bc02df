import numpy as np
import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.sources.kinds import Kind, identify
from cabcast.tables import ReadOptions


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("trips/e*/*", Kind.TRIPS),
        ("points/uber*", Kind.TRIPS),
        ("counts/manhattan*", Kind.COUNTS),
        ("weather/**/*.*", Kind.WEATHER),
        ("zones/*.csv", Kind.ZONE_NAMES),
        ("zones/taxi_zones*", Kind.ZONE_SHAPES),
    ],
)
def test_real_files_are_told_apart(data, pattern, kind):
    assert {identify(file, ReadOptions()) for file in data.glob(pattern)} == {kind}


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("date,zone,pickups,tmax,prcp", Kind.COUNTS),
        ("unique_id,ds,y", Kind.COUNTS),
        ("date,name,end,zone,exclude", Kind.EVENTS),
        ("date,start_time,name,zone,price", Kind.EVENTS),
        ("date,pickup_time,zone,name", Kind.TRIPS),
        ("timestamp,zone", Kind.TRIPS),
        ("Trip Start Timestamp,Pickup Community Area,Trip Total", Kind.TRIPS),
        ("date,latitude,longitude,tmax,tmin", Kind.WEATHER),
    ],
)
def test_columns_that_two_kinds_share(header, kind):
    assert identify(pd.DataFrame(columns=header.split(",")), ReadOptions()) is kind


def test_options_name_the_columns_that_are_not_evident():
    frame = pd.DataFrame(columns=["Abfahrt", "Bezirk", "Anzahl"])
    with pytest.raises(CabcastError, match=r"--time\. It has: Abfahrt, Bezirk, Anzahl"):
        identify(frame, ReadOptions())
    with pytest.raises(CabcastError, match="--zone"):
        identify(frame, ReadOptions(time="abfahrt"))
    assert identify(frame, ReadOptions(time="abfahrt", zone="bezirk")) is Kind.TRIPS
    assert identify(frame, ReadOptions("abfahrt", "bezirk", "anzahl")) is Kind.COUNTS


@pytest.mark.parametrize("name", ["cnt", "Fahrten", "value", "express_rides", "TAXI", "casual"])
def test_weather_beside_whole_numbers_is_asked_about(name):
    frame = pd.DataFrame({"DATE": pd.date_range("2024-03-01", periods=3), "TMAX": [40, 45, 52]})
    known = {other: [10, 50, 70] for other in ("WDF2", "Rel Hum (%)", "cloud_cover", "Day", "id")}
    assert identify(frame.assign(**known), ReadOptions()) is Kind.WEATHER
    with pytest.raises(CabcastError, match=f"--value {name}"):
        identify(frame.assign(**known, **{name: [10, 50, 70]}), ReadOptions())


@pytest.mark.parametrize(
    ("days", "names", "kind"),
    [
        (["2024-06-14", "2024-07-04"], ["Concert", "Fireworks"], Kind.EVENTS),
        (pd.to_datetime(np.arange(12) ** 2, unit="D"), "Home match", Kind.EVENTS),
        (pd.date_range("2024-06-01", periods=12), "Old Town", Kind.COUNTS),
        (pd.date_range("2024-06-01", periods=12, freq="h"), "Old Town", Kind.COUNTS),
        (["2024-06-14", "2024-07-04"], ["", "Independence Day"], Kind.COUNTS),
    ],
)
def test_named_pickups_are_events_unless_they_come_at_regular_steps(days, names, kind):
    frame = pd.DataFrame({"date": days, "name": names, "zone": 7, "pickups": 500})
    assert identify(frame, ReadOptions()) is kind


@pytest.mark.parametrize("first", ["2024-06-01", "2024-06-02"])
def test_named_counts_of_weekends_alone_are_not_taken_for_events(first):
    days = pd.date_range(first, "2024-08-03")
    frame = pd.DataFrame({"date": days[days.day_of_week > 4], "name": "Port", "zone": 7})
    frame = frame.assign(pickups=500)[: 16 + (first == "2024-06-01")]
    with pytest.raises(CabcastError, match="--value pickups"):
        identify(frame, ReadOptions())
    assert identify(frame, ReadOptions(value="pickups")) is Kind.COUNTS
