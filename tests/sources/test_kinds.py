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
