import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
import shapely

from cabcast.planning.dispatch import MovePlan
from cabcast.reporting.moves import describe_moves, render_moves
from cabcast.sources.zones.names import ZoneName
from cabcast.sources.zones.shapes import ZoneShapes
from cabcast.store.side_tables import ZoneBook
from tests.support.browser import Page, check_page

SHAPES = ZoneShapes(("1", "2", "3"), np.array([shapely.box(n, 0, n + 1, 1) for n in range(3)]), {})
NAMES = {"1": "<b>West", "2": "Corona", "3": "East", "4": "Corona"}
BOOK = ZoneBook({zone: ZoneName(name) for zone, name in NAMES.items()}, SHAPES.to_bytes())
MOVES = pd.DataFrame(
    [(1, 2, 1, 5.0), (3, 1, 8, 9.0), (9, 1, 2, 7.0)],
    columns=["from_zone", "to_zone", "cabs", "minutes"],
)
BY_CAB = MOVES.loc[MOVES.index.repeat(MOVES["cabs"])].assign(
    cabs=1, cab_id=["<i>007", *(f"KX{n} ABC" for n in range(10))]
)


def render(table, book=BOOK, idle=20, warnings=()):
    plan = MovePlan(table, dt.datetime(2024, 3, 8, 17, 5), idle, warnings)
    return render_moves(plan, book, "<b>fleet", is_simulated=False)


def read_main(page):
    return Page(page.partition("<main")[2].partition("</main>")[0])


@pytest.mark.parametrize("table", [MOVES, BY_CAB])
def test_an_arrow_points_from_the_zone_that_gives_and_is_wider_for_more_cabs(table):
    view = describe_moves(table, BOOK)
    many, one = view.map.arrows
    start, tip = (int(re.match(r"M(\d+)", path)[1]) for path in (many.shaft, many.head))
    assert (start // 500, tip // 500) == (2, 0)  # the map is 1,500 wide
    assert many.width > one.width
    assert (view.cabs, len(view.moves)) == (11, 3)


@pytest.mark.parametrize("book", [BOOK, ZoneBook(BOOK.names, None)])
def test_the_page_has_the_time_the_warnings_and_the_cabs_as_text(book):
    page = read_main(render(BY_CAB, book, warnings=("<u>Stale",)))
    assert "<b>fleet at 17:05 on 8 March 2024, with 20 idle cabs. <u>Stale" in page.text
    assert "<b>West Corona (2) <i>007 5" in page.text
    assert ("svg" in page.tags) == bool(book.geojson)


def test_every_move_is_listed():
    many = pd.DataFrame({"from_zone": 1, "to_zone": range(10, 50), "cabs": 1, "minutes": 5})
    assert re.findall(r"Zone (\d+)", read_main(render(many)).text) == list(map(str, range(10, 50)))


def test_no_moves_are_said_in_words():
    assert "No move would pay" in render(MOVES[:0])
    assert "No cab is idle" in render(BY_CAB[:0], idle=0)


@pytest.mark.browser
def test_the_map_zooms(tmp_path, phone):
    (tmp_path / "moves.html").write_text(render(BY_CAB, warnings=("Stale",)), encoding="utf-8")
    with phone.open(tmp_path / "moves.html") as page:
        width = page.locator(".takes").first.bounding_box()["width"]
        page.get_by_label("Zoom in").click()
        assert page.locator(".takes").first.bounding_box()["width"] > 1.5 * width
        check_page(page)
