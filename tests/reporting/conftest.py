import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely

import cabcast
from tests.support.browser import DESKTOP, PHONE, launch
from tests.support.histories import simulate_history
from tests.support.reports import EVENT, NAMES, QUICK, SERVICE, tabulate, write_report

# Either pair has both browsers and both themes.
DESKTOPS = {
    "chromium-desktop-light": ("chromium", DESKTOP, "light"),
    "firefox-desktop-dark": ("firefox", DESKTOP, "dark"),
}
PHONES = {
    "chromium-phone-dark": ("chromium", PHONE, "dark"),
    "firefox-phone-light": ("firefox", PHONE, "light"),
}


@pytest.fixture(scope="session")
def start_screen():
    """Each browser starts once, when it is first asked for."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield cache(lambda name: launch(playwright, *(DESKTOPS | PHONES)[name]))


@pytest.fixture(params=DESKTOPS | PHONES)
def screen(request, start_screen):
    return start_screen(request.param)


@pytest.fixture(params=DESKTOPS)
def desktop(request, start_screen):
    return start_screen(request.param)


@pytest.fixture(params=PHONES)
def phone(request, start_screen):
    return start_screen(request.param)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Three zones by the hour, with shapes, a validation and a track record of two days.

    Zone 3's fair trebles its pickups.
    """
    folder = tmp_path_factory.mktemp("town")
    history = simulate_history(days=84, hourly=True)  # to 27 March 2022
    fairs = ["2022-01-19", "2022-02-09", "2022-03-23", "2022-03-30"]
    history.hourly[np.isin(history.days, np.array(fairs, "M8[D]")), :, 2] *= 3
    history.hourly[:, :, 0] = np.roll(history.hourly[:, :, 0], 12, axis=1)  # a second type of zone
    features = [
        {
            "type": "Feature",
            "properties": {"zone": place + 1, "name": name},
            "geometry": shapely.box(place, 0, place + 1, 1).__geo_interface__,
        }
        for place, name in enumerate(NAMES)
    ]
    (folder / "zones.json").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    events = pd.DataFrame({"date": fairs, "name": EVENT, "zone": 3})
    store, counts = cabcast.Store(folder / "store"), tabulate(history)
    is_late = counts["time"] >= "2022-03-26"
    cabcast.ingest(store, counts[~is_late], events, folder / "zones.json", service=SERVICE)
    cabcast.train(store, **QUICK)
    cabcast.forecast(store)
    cabcast.ingest(store, counts[is_late], service=SERVICE)
    validation = cabcast.validate(store, start="2022-03-07", by_round=True, workers=1, rounds=2)
    return store, validation, write_report(store, folder)
