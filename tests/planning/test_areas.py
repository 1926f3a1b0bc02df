import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.planning.areas import choose_areas
from cabcast.sources.zones.names import ZoneName

ZONES = ("1", "2", "3", "4")
BOOK = {"1": ZoneName("Port", "East"), "2": ZoneName("Hill", "West"), "3": ZoneName("Mill", "East")}


def list_members(by, book=BOOK, **options):
    areas = choose_areas(by, ZONES, book, **options)
    return {a: [ZONES[z] for z in zones] for a, zones in zip(areas.ids, areas.members, strict=True)}


def test_no_zone_is_lost_for_want_of_a_borough():
    assert list_members("Borough") == {"East": ["1", "3"], "West": ["2"], "other": ["4"]}


def test_a_file_gives_zones_by_id_or_name_and_areas_in_any_case(tmp_path):
    (tmp_path / "depots.csv").write_text(
        "Zone;Depot\n1.0;North\nhill;NORTH\n\n3;South\n4;\n9;Far\n"
    )
    areas = {"North": ["1", "2"], "South": ["3"], "other": ["4"]}
    assert list_members(tmp_path / "depots.csv") == areas


def test_areas_are_picked_and_totalled_like_zones():
    assert list_members("borough", in_zone=["east"]) == {"East": ["1", "3"]}
    assert list_members(None, in_zone=["hill", 4], total=True) == {"all": ["2", "4"]}


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("borough", "knows no boroughs"),
        ("depot", "borough, or a file"),
        (pd.DataFrame({"zone": [1, 1], "area": ["A", "B"]}), "zone 1 in both A and B"),
        (pd.DataFrame({"zone": [8], "area": ["A"]}), "none of the zones"),
        (pd.DataFrame({"zone": [1], "colour": ["A"]}), "column of areas. Call it area\\."),
        (pd.DataFrame({"place": [1], "area": ["A"]}), "column of zones. Call it zone\\."),
    ],
)
def test_mistakes_are_named(by, message):
    with pytest.raises(CabcastError, match=message):
        list_members(by, {})
