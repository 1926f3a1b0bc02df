import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.browser import DESKTOP, PHONE, open_page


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


@pytest.mark.browser
@pytest.mark.parametrize("device", [DESKTOP, PHONE])
def test_the_map_shows_each_spot_where_it_lies(page_file, device):
    with open_page(page_file, device) as page:
        south, north = (page.locator(".textpoint", has_text=n).bounding_box() for n in "12")
        assert north["y"] < south["y"] - 100
        assert north["x"] == pytest.approx(south["x"], abs=10)
        assert "75.0%" in page.locator("tbody tr").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
