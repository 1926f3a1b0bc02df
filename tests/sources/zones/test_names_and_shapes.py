import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import shapely

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.sources.zones.names import ZoneName, is_zone_names, read_zone_names
from cabcast.sources.zones.shapes import ZoneShapes, read_zone_shapes
from cabcast.tables import ReadOptions


@pytest.fixture(scope="module")
def tlc(data):
    return read_zone_shapes(locate(data / "zones/taxi_zones.zip"))


@pytest.fixture(scope="module")
def pickups(data):
    points = pd.read_csv(data / "points/uber_nyc_2014_04.csv.gz").rename(columns=str.lower)
    return points.lon.to_numpy()[::28], points.lat.to_numpy()[::28]


@pytest.fixture
def read(tmp_path):
    def read_features(*features, zone_column=None, **members):
        collection = {"type": "FeatureCollection", "features": features, **members}
        (tmp_path / "zones.geojson").write_text(json.dumps(collection))
        return read_zone_shapes(locate(tmp_path / "zones.geojson"), ReadOptions(zone=zone_column))

    return read_features


def draw(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry.__geo_interface__}


def cast_rays(rings, lon, lat):
    """The even-odd rule, straight from GeoJSON's coordinates."""
    inside = np.zeros(len(lon), bool)
    for ring in map(np.array, rings):
        near = np.flatnonzero(
            ((np.c_[lon, lat] >= ring.min(0)) & (np.c_[lon, lat] <= ring.max(0))).all(1)
        )
        (x0, y0), (x1, y1), x, y = ring[:-1].T, ring[1:].T, lon[near, None], lat[near, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            crosses = ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        inside[near] ^= crosses.sum(1) % 2 == 1
    return inside


def test_tlc_names(data):
    names = read_zone_names(data / "zones/taxi_zone_lookup.csv")
    assert names["132"] == ZoneName("JFK Airport", "Queens")
    assert names["265"] == ZoneName("Outside of NYC")
    assert len(names) == 264


def test_a_fleets_names():
    frame = pd.DataFrame({"Zone": ["A1", "007"], "Name": ["Docks", "<b>Old town"]})
    assert read_zone_names(frame) == {"A1": ZoneName("Docks"), "007": ZoneName("<b>Old town")}
    assert is_zone_names(list(frame))
    assert not is_zone_names(["date", "zone", "name"])
    assert not is_zone_names(["zone", "pickups"])


def test_tlc_shapes_are_keyed_past_their_repeated_ids(tlc):
    assert tlc.zones == tuple(map(str, range(1, 264)))
    assert tlc.names["57"] == ZoneName("Corona", "Queens")


def test_state_plane_feet_become_longitude_and_latitude(tlc):
    places = tlc.locate([-73.7822, -73.9665], [40.6446, 40.7812])
    assert [tlc.names[tlc.zones[place]].name for place in places] == ["JFK Airport", "Central Park"]


def test_zero_blank_and_far_points_lie_in_no_zone(tlc):
    assert set(tlc.locate([0, np.nan, -73.97, -1e308, -74.04], [0, 40.7, np.inf, 1e9, 40.66])) == {
        -1
    }


def test_points_are_placed_as_ray_casting_places_them(data, tlc, pickups):
    path = data / "zones/taxi_zones_opendata.geojson"
    scattered = np.random.default_rng(0).uniform([-74.3, 40.45], [-73.65, 40.95], (5000, 2))
    lon, lat = np.c_[pickups, scattered.T]
    expected = np.full(len(lon), -1)
    for feature in json.loads(path.read_text())["features"]:
        rings = [ring for polygon in feature["geometry"]["coordinates"] for ring in polygon]
        expected[cast_rays(rings, lon, lat)] = int(feature["properties"]["objectid"]) - 1
    np.testing.assert_array_equal(read_zone_shapes(locate(path)).locate(lon, lat), expected)
    # The shapefile's outlines differ from the GeoJSON's by a metre, which tells along an avenue.
    assert np.mean(tlc.locate(lon, lat) == expected) > 0.99


def test_shapes_survive_the_store_and_the_trip_to_a_worker(tlc, pickups):
    expected = tlc.locate(*pickups)
    for copy in (ZoneShapes.from_bytes(tlc.to_bytes()), pickle.loads(pickle.dumps(tlc))):
        assert (copy.zones, copy.names) == (tlc.zones, tlc.names)
        np.testing.assert_array_equal(copy.locate(*pickups), expected)


def test_an_unzipped_shapefile_needs_its_projection(data, tlc, tmp_path):
    with zipfile.ZipFile(data / "zones/taxi_zones.zip") as archive:
        archive.extractall(tmp_path)
    assert read_zone_shapes(locate(tmp_path / "taxi_zones.shp")).names == tlc.names
    (tmp_path / "taxi_zones.prj").unlink()
    with pytest.raises(CabcastError, match=r"\.prj"):
        read_zone_shapes(locate(tmp_path / "taxi_zones.shp"))


def test_a_cut_zip_is_refused(data, tmp_path):
    (tmp_path / "cut.zip").write_bytes((data / "zones/taxi_zones.zip").read_bytes()[:9999])
    with pytest.raises(CabcastError, match="cut off or damaged"):
        read_zone_shapes(locate(tmp_path / "cut.zip"))


def test_a_fleets_zones_may_nest_cross_themselves_and_come_in_parts(read):
    shapes = read(
        draw(shapely.box(0, 0, 4, 4), name="Town"),
        draw(shapely.box(1, 1, 2, 2), name="Airport"),
        draw(shapely.box(5, 0, 6, 1), name="Town"),
        draw(shapely.Polygon([(7, 0), (9, 2), (9, 0), (7, 2)]), name="Bow"),
        draw(shapely.Point(3, 3), name="Depot"),
    )
    places = shapes.locate([3, 1.5, 5.5, 8.9], [3, 1.5, 0.5, 1])
    assert [shapes.zones[place] for place in places] == ["Town", "Airport", "Town", "Bow"]
    assert len(shapes.zones) == 3


def test_geojson_in_a_projection_is_moved(read):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::28992"}}
    shapes = read(draw(shapely.box(120_000, 486_000, 123_000, 489_000), id=1.0), crs=crs)
    assert shapes.zones == ("1",)
    assert shapes.locate([4.893], [52.373]).tolist() == [0]


def test_an_id_that_is_not_evident_is_asked_for(read):
    feature = draw(shapely.box(0, 0, 1, 1), wijk="A", buurt="B")
    with pytest.raises(CabcastError, match=r"--zone.*wijk, buurt"):
        read(feature)
    assert read(feature, zone_column="buurt").zones == ("B",)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([], "no polygons"),
        ([draw(shapely.Point(0, 0), id=1)], "no polygons"),
        ([{"geometry": {"type": "Polygon", "coordinates": [[1]]}}], "not valid geometry"),
        ([draw(shapely.box(9e5, 1e5, 10e5, 2e5), id=1)], "not longitude and latitude"),
    ],
)
def test_faulty_shapes_are_refused_with_their_cause(read, features, cause):
    with pytest.raises(CabcastError, match=cause):
        read(*features)


@pytest.mark.parametrize("blank", ["", " ", None])
def test_a_blank_column_is_not_taken_for_the_ids_or_the_names(blank):
    frame = pd.DataFrame({"zone": [1, 2], "code": blank, "name": blank, "label": ["Port", "Mill"]})
    assert read_zone_names(frame) == {"1": ZoneName("Port"), "2": ZoneName("Mill")}
