import json
import re

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.browser import check_page, read_table


@pytest.fixture
def page_file(tmp_path):
    places = np.repeat([[40.70, -73.90], [40.75, -73.90]], [300, 100], axis=0)
    places += np.random.default_rng(0).normal(0, 0.002, places.shape)
    file = tmp_path / "<img src=x>.csv"
    pd.DataFrame(places, columns=["lat", "lon"]).assign(time="2024-05-01 08:30").to_csv(file)
    cabcast.hotspots(file, map_file=tmp_path / "map.html")
    return tmp_path / "map.html"


def test_the_files_name_stays_text(page_file):
    assert "400 pickups in &lt;img src=x&gt;.csv" in page_file.read_text()


def test_an_outlying_spot_has_its_circle_too(tmp_path):
    places = np.repeat([[40.70, -73.90], [41.2, -73.90]], [2000, 10], axis=0)
    places += np.random.default_rng(0).normal(0, 0.002, places.shape)
    table = pd.DataFrame(places, columns=["lat", "lon"])
    cabcast.hotspots(table, k=2, map_file=tmp_path / "map.html")
    figure = re.search(r'application/json">(.*?)</script>', (tmp_path / "map.html").read_text())
    _, circles, _ = json.loads(figure[1])["data"]
    assert circles["y"].count(None) == 2
    assert max(filter(None, circles["y"])) == pytest.approx(41.2, abs=0.01)


@pytest.mark.browser
def test_the_map_shows_each_spot_where_it_lies(page_file, phone):
    with phone.open(page_file) as page:
        south, north = (page.locator(".textpoint", has_text=n).bounding_box() for n in "12")
        assert north["y"] < south["y"] - 100
        assert north["x"] == pytest.approx(south["x"], abs=10)
        assert "75.0%" in page.locator("tbody tr").first.inner_text()
        page.get_by_text("Show the figures").press("Enter")
        page.wait_for_selector("details table")
        assert [row[9] for row in read_table(page.locator("details"))] == ["08:00", "300", "100"]
        check_page(page)
