import pandas as pd
import pytest

from cabcast import CabcastError
from cabcast.tables import read_table, roles


@pytest.mark.parametrize(
    ("role", "columns", "expected"),
    [
        (roles.TRIP_TIME, ["booked_at", "Drop-off Time", "Pick-up Time"], "Pick-up Time"),
        (roles.TRIP_TIME, ["pickup_hour", "pickup_date"], "pickup_date"),
        (roles.ZONE, ["zone_name", "zone", "DOLocationID"], "zone"),
        (roles.LATITUDE, ["dropoff_lat", "pickup_centroid_latitude"], "pickup_centroid_latitude"),
        (roles.TOTAL, ["fare", "total_paid", "total_fare"], "total_fare"),
        (roles.COUNT, ["passenger_count"], None),
    ],
)
def test_the_surest_name_wins_in_any_order(role, columns, expected):
    assert role.find(columns, "log.csv") == role.find(columns[::-1], "log.csv") == expected


def test_a_tie_names_both_columns_and_the_option_that_settles_it():
    columns = ["route", "line"]
    with pytest.raises(CabcastError, match=r"route, line\. Name one with --line"):
        roles.LINE.find(columns, "taps.csv")
    assert read_table(pd.DataFrame(columns=columns)).find(roles.LINE, given="Route") == "route"
