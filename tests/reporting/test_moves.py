import re

import numpy as np
import pandas as pd
import pytest
import shapely

from cabcast.reporting.moves import describe_moves, render_moves
from cabcast.sources.zones.shapes import ZoneShapes
from tests.support.browser import check_page

SHAPES = ZoneShapes(("1", "2", "3"), np.array([shapely.box(n, 0, n + 1, 1) for n in range(3)]), {})
MOVES = pd.DataFrame(
    [
        (1, 2, 1, 5.0, "<b>West", "Mid"),
        (3, 1, 8, 9.0, "East", "<b>West"),
        (9, 1, 2, 7.0, "Far", ""),
    ],
    columns=["from_zone", "to_zone", "cabs", "minutes", "from_name", "to_name"],
)


def test_an_arrow_points_from_the_zone_that_gives_and_is_wider_for_more_cabs():
    view = describe_moves(MOVES, SHAPES)
    many, one = view.map.arrows
    start, tip = (int(re.match(r"M(\d+)", path)[1]) for path in (many.shaft, many.head))
    assert (start // 500, tip // 500) == (2, 0)  # the map is 1,500 wide
    assert many.width > one.width
    assert (view.cabs, len(view.largest)) == (11, 3)


def test_names_stay_text_with_a_map_or_without():
    for shapes in (SHAPES, None):
        page = render_moves(describe_moves(MOVES, shapes), "<b>fleet", is_simulated=False)
        body = page.partition("<main")[2].partition("</main>")[0]
        assert "&lt;b&gt;West" in body
        assert "<b>West" not in body
        assert "&lt;b&gt;fleet" in body
        assert ("<svg" in body) == bool(shapes)


def test_no_moves_are_said_in_words():
    assert "No move would pay" in render_moves(describe_moves(MOVES[:0], SHAPES), "fleet", False)


@pytest.mark.browser
def test_the_map_zooms(tmp_path, phone):
    moves = render_moves(describe_moves(MOVES, SHAPES), "fleet", is_simulated=False)
    (tmp_path / "moves.html").write_text(moves, encoding="utf-8")
    with phone.open(tmp_path / "moves.html") as page:
        width = page.locator(".takes").first.bounding_box()["width"]
        page.get_by_label("Zoom in").click()
        assert page.locator(".takes").first.bounding_box()["width"] > 1.5 * width
        check_page(page)
