"""Coordinates and routes with no shapes, in H3 cells."""

import json
from collections import Counter

import h3
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cabcast
from cabcast import ReadOptions
from cabcast.planning.cabs import read_cabs
from cabcast.planning.roads import build_roads
from cabcast.sources.trips.routes import read_ends, read_starts
from tests.support.logs import simulate_log

NAN = np.nan
SQUARE = [[[-9, 41], [-8, 41], [-8, 42], [-9, 42], [-9, 41]]]


def simulate_points(start="2024-03-01", end="2024-03-03"):
    log = simulate_log(start, end, per_day=40)[["pickup_time"]]
    lon, lat = np.random.default_rng(0).normal((-8.61, 41.15), 0.02, (len(log), 2)).T
    return log.assign(lon=lon, lat=lat)


def name_cells(log, resolution=7):
    return [h3.latlng_to_cell(*point, resolution) for point in zip(log.lat, log.lon, strict=True)]


def sum_zones(store):
    return cabcast.demand(store).groupby("zone")["pickups"].sum().to_dict()


def save_shapes(folder):
    geometry = {"type": "Polygon", "coordinates": SQUARE}
    feature = {"type": "Feature", "properties": {"name": "town"}, "geometry": geometry}
    (folder / "town.geojson").write_text(json.dumps(feature))
    return folder / "town.geojson"


def test_a_new_service_counts_its_points_in_cells(store):
    log = simulate_points()
    lost = log[:3].assign(lon=[0, NAN, 540_000], lat=[0, NAN, 4_100_000])
    [receipt] = cabcast.ingest(store, pd.concat([log, lost]))
    assert "H3 cells of resolution 7" in str(receipt)
    assert receipt.set_aside == {"missing zone": 1, "unknown zone": 2}
    assert sum_zones(store) == Counter(name_cells(log))


def test_a_service_keeps_its_cells(store, tmp_path):
    first, second = simulate_points(), simulate_points("2024-03-03", "2024-03-04")
    cabcast.ingest(store, first, options=ReadOptions(cells=8))
    cabcast.ingest(store, second.assign(start_station=1), save_shapes(tmp_path))
    assert sum_zones(store) == Counter(name_cells(pd.concat([first, second]), 8))


@pytest.mark.parametrize("spell", [str, str.upper, h3.str_to_int])
def test_a_column_of_cells_has_a_map_and_travel_times(store, spell):
    log = simulate_points()
    cabcast.ingest(store, log[["pickup_time"]].assign(zone=list(map(spell, name_cells(log)))))
    book, zones = store.zones("fleet"), store.history("fleet").zones
    cabs = read_cabs(log[["lon", "lat"]], zones, book)
    assert list(cabs.zones) == [str(spell(cell)) for cell in name_cells(log)]
    minutes = build_roads(zones, None, book, np.ones(len(zones))).minutes
    centres = {str(spell(cell)): h3.cell_to_latlng(cell) for cell in name_cells(log)}
    assert book.names[zones[0]].name == "{:.4f}, {:.4f}".format(*centres[zones[0]])
    km = [h3.great_circle_distance(centres[zones[0]], centres[zone]) for zone in zones[1:]]
    np.testing.assert_allclose(minutes[0, 1:], 6.5 * np.array(km), rtol=0.01)


@pytest.mark.parametrize(
    ("route", "start", "end"),
    [
        ("[[-8.6,41.1],[-8.5,41.2],[-8.4,41.3]]", (-8.6, 41.1), (-8.4, 41.3)),
        ("[[1, 2, 90], [3, 4e-1, 95]]", (1, 2), (3, 0.4)),
        (str([[1.0, 2.0]] * 99 + [[3, 4]]), (1, 2), (3, 4)),
        ('{"type": "LineString", "coordinates": [[1, 2], [3, 4]]}', (1, 2), (3, 4)),
        ("LINESTRING (1 2, 5 6, -3 4)", (1, 2), (-3, 4)),
        ("SRID=4326;MULTILINESTRING Z ((1 2 9,5 6 9),(7 8 9,3 4 9))", (1, 2), (3, 4)),
        ("POINT(1 2)", (1, 2), (NAN, NAN)),
        ("[[1,2]]", (1, 2), (NAN, NAN)),
        *((text, (NAN, NAN), (NAN, NAN)) for text in ("[]", "Line 7", "(41.1, -8.6)", None)),
    ],
)
def test_a_route_gives_its_two_ends(route, start, end):
    routes = pa.array([route], pa.string())
    np.testing.assert_array_equal(np.ravel([read_starts(routes), read_ends(routes)]), start + end)


def test_routes_place_the_trips_that_have_no_stand(store, tmp_path):
    log = simulate_points()
    routes = [[[lon, lat], [-8.5, 41.5]] for lon, lat in zip(log.lon, log.lat, strict=True)]
    trips = log[["pickup_time"]].assign(
        origin_stand=[7, None] * 40, polyline=routes, trip_seconds=60
    )
    cabcast.ingest(store, trips, save_shapes(tmp_path))
    assert sum_zones(store) == {"town": 80}
    assert cabcast.demand(store, measure="dropoffs").iloc[:, -1].sum() == 80


def test_a_route_may_be_a_lines_name(store):
    trips = simulate_log("2024-03-01", "2024-03-02", per_day=5, zones=["Port"])
    cabcast.ingest(store, trips.rename(columns={"zone": "location"}).assign(route="M15"))
    assert sum_zones(store) == {"Port": 5}


def test_a_location_may_be_a_point(store):
    log = simulate_points()
    points = [f"POINT ({lon} {lat})" for lon, lat in zip(log.lon, log.lat, strict=True)]
    trips = log[["pickup_time"]].assign(pickup_location=points, dropoff_location="POINT (-8 41)")
    cabcast.ingest(store, trips.assign(trip_seconds=60))
    assert sum_zones(store) == Counter(name_cells(log))
    ends = cabcast.demand(store, measure="dropoffs").query("dropoffs > 0")
    assert set(ends["zone"]) == {h3.latlng_to_cell(41, -8, 7)}
