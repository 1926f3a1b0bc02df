import numpy as np
import pytest
import shapely

from cabcast.core.errors import CabcastError
from cabcast.planning.roads import build_roads
from cabcast.sources.zones.shapes import ZoneShapes
from cabcast.store.measures import Travel
from cabcast.store.side_tables import ZoneBook

ZONES = ("a", "b", "c", "d")
NO_MAP = ZoneBook({}, None)
# On the equator, 1.112 km apart.
SQUARES = np.array([shapely.box(n / 100, 0, (n + 1) / 100, 0.01) for n in range(4)])
MAP = ZoneBook({}, ZoneShapes(ZONES, SQUARES, {}).to_bytes())


def build(*rows, book=NO_MAP):
    """Each row is an origin, a destination, their trips and their minutes."""
    origins, destinations, trips, minutes = map(np.array, zip(*rows, strict=True))
    travel = Travel(ZONES, origins, destinations, trips, np.ones(len(rows)), minutes * 1.0)
    return build_roads(ZONES, travel, book, np.ones(4))


def test_a_pair_with_no_trips_takes_the_way_back_or_a_chain():
    minutes = build((0, 1, 9, 10), (1, 0, 9, 12), (2, 1, 9, 5), (0, 2, 1, np.nan)).minutes
    assert minutes[:3, :3].tolist() == [[5, 10, 15], [12, 2.5, 5], [17, 5, 2.5]]
    assert np.isinf(minutes[3]).all()


def test_faulty_records_make_no_short_cut():
    minutes = build(
        (0, 1, 9, 20), (1, 2, 9, 20), (0, 2, 1, 2), (2, 3, 9, 5), (0, 3, 9, 0.1)
    ).minutes
    assert minutes[0, 2:].tolist() == [20, 45]


def test_a_zone_that_no_trip_reaches_is_timed_on_the_map_at_the_fleets_pace():
    assert build((0, 1, 9, 3), book=MAP).minutes[3, :3] == pytest.approx([9, 6, 3])


def test_no_route_crosses_a_zone_with_no_shape():
    book = ZoneBook({}, ZoneShapes(ZONES[:3], SQUARES[:3], {}).to_bytes())
    minutes = build((0, 1, 9, 10), (0, 3, 9, 4), (2, 3, 9, 4), book=book).minutes
    assert (minutes[0, 2], minutes[3, 1]) == (pytest.approx(20), 14)


@pytest.mark.parametrize(("code", "minutes"), [("264", 2), ("Unknown", 20)])
def test_a_code_for_unknown_is_no_place_even_with_no_map(code, minutes):
    """Ten zones lie 10 minutes apart on a road, and no trip goes further than three."""
    pairs = [(a, b, 10 * abs(a - b)) for a in range(10) for b in range(10) if abs(a - b) <= 3]
    origins, ends, times = np.array([*pairs, *((a, 10, minutes) for a in range(10))]).T
    zones = (*"abcdefghij", code)
    travel = Travel(zones, origins, ends, np.full(len(ends), 9), np.ones(len(ends)), times * 1.0)
    roads = build_roads(zones, travel, NO_MAP, np.ones(11))
    assert roads.minutes[0, 9] == 90
    assert np.isinf(roads.minutes[:10, 10]).all()


def test_the_map_alone_will_do():
    roads = build_roads(ZONES, None, MAP, np.array([3, 1, 0, 0]))
    assert roads.minutes[0, 1] == pytest.approx(1.112 * 1.3 / 12 * 60)
    assert roads.shares[2] == pytest.approx([0.75, 0.25, 0, 0], abs=1e-6)


def test_with_neither_the_message_says_what_to_ingest():
    with pytest.raises(CabcastError, match="drop-off zones and times, or the zones' shapes"):
        build_roads(ZONES, None, NO_MAP, np.ones(4))
