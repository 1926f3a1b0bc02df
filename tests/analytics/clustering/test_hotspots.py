import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import cabcast
from benchmarks.clustering_accuracy import TERMINALS, measure_error, measure_km, project
from cabcast.core.errors import CabcastError


def simulate(lat=59.9, lon=10.7):
    """Three spots about 5 km apart, spread 0.2 km each way, each busy for three hours."""
    random = np.random.default_rng(0)
    spot = np.repeat([0, 1, 2], [900, 600, 300])
    km = np.array([[0, 0], [5, 0], [0, 5]])[spot] + random.normal(0, 0.2, (len(spot), 2))
    hours = np.array([7, 17, 23])[spot] + random.uniform(0, 3, len(spot))
    return pd.DataFrame(
        {
            "pickup_time": pd.Timestamp("2024-05-01") + pd.to_timedelta(hours, "h"),
            "lat": lat + km[:, 0] / 111.2,
            "lon": (lon + km[:, 1] / 111.2 / np.cos(np.radians(lat)) + 180) % 360 - 180,
        }
    )


@pytest.mark.parametrize(("lat", "lon"), [(59.9, 10.7), (-16.8, 179.9995), (51.5, 0)])
def test_spots_have_their_place_radius_and_hours(lat, lon):
    spots = cabcast.hotspots(simulate(lat, lon))
    assert spots["pickups"].tolist() == [900, 600, 300]
    assert spots.loc[0, ["lat", "lon"]].tolist() == pytest.approx([lat, lon], abs=4e-4)
    rayleigh = 0.2 * np.sqrt(-2 * np.log(1 - 0.8))
    assert spots["radius_km"].tolist() == pytest.approx([rayleigh] * 3, rel=0.1)
    assert spots["busiest_hours"].tolist() == ["07:00-10:00", "17:00-20:00", "23:00-02:00"]


def test_faulty_coordinates_are_counted_and_change_nothing(caplog):
    faulty = pd.DataFrame({"lat": [0, 0, np.nan, 599, 10.7], "lon": [0, 0, 10.7, 10.7, 59.9]})
    pickups = pd.concat([simulate(), faulty]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(cabcast.hotspots(pickups), cabcast.hotspots(simulate()))
    assert (
        "1 row with no coordinates, 2 rows at 0,0, 1 row outside the range of degrees, "
        "1 row over 300 km from the rest"
    ) in caplog.text


def test_a_second_city_is_no_fault():
    spots = cabcast.hotspots(pd.concat([simulate(), simulate(41.9, 12.5)[:900]]))
    assert spots["pickups"].tolist() == [900, 900, 600, 300]


def test_the_pickups_columns_are_chosen_over_the_drop_offs():
    trips = simulate().add_prefix("Pickup ").rename(columns={"Pickup pickup_time": "Pickup time"})
    trips = trips.assign(dropoff_latitude=1.0, dropoff_longitude=2.0, dropoff_time="2024-05-01")
    pd.testing.assert_frame_equal(cabcast.hotspots(trips), cabcast.hotspots(simulate()))


def test_one_place_and_no_times():
    spots = cabcast.hotspots(pd.DataFrame({"y": [59.9] * 5, "x": 10.7}), lat="y", lon="x")
    assert spots.to_numpy().tolist() == [[59.9, 10.7, 5, 0, ""]]


@pytest.mark.parametrize(
    ("columns", "k", "message"),
    [
        ({"lat": [0, 0], "lon": [0, 0]}, None, "no usable coordinates: 2 rows at 0,0"),
        ({"lat": [1, 1, 1.1], "lon": [2, 2, 2]}, 3, "at most 2"),
        ({"north": [1], "east": [2]}, None, "Name it with `.*lat.*`. It has: north, east"),
        ({"lat": [1], "latitude": [1], "lon": [2]}, None, "several columns"),
    ],
)
def test_refusals_name_the_cause(columns, k, message):
    with pytest.raises(CabcastError, match=message):
        cabcast.hotspots(pd.DataFrame(columns), k=k)


@pytest.mark.slow
def test_new_york_has_a_spot_at_each_airport_and_an_error_like_scikit_learns(data):
    file = data / "points" / "uber_nyc_2014_04.csv.gz"
    spots, pickups = cabcast.hotspots(file), pd.read_csv(file)
    assert spots["pickups"].sum() == len(pickups)
    assert measure_km(TERMINALS, spots).max() < 1.2
    peer = KMeans(len(spots), random_state=0).fit(project(pickups))
    assert measure_error(pickups, spots) < 1.02 * peer.inertia_


def test_a_column_of_counts_weighs_its_rows():
    places = pd.DataFrame({"lat": [40.0, 40.004, 41], "lon": -74, "pickups": [30, 10, 5]})
    spots = cabcast.hotspots(places, k=2)
    assert spots["pickups"].tolist() == [40, 5]
    assert spots["lat"].tolist() == pytest.approx([40.001, 41], abs=1e-6)
    with pytest.raises(CabcastError, match="whole counts"):
        cabcast.hotspots(places.assign(pickups=0.5))
