import numpy as np
import pandas as pd
import pytest

import cabcast


def load(counts, store, path):
    """Daily counts (days × zones) from 1 January 2024."""
    days = pd.date_range("2024-01-01", periods=len(counts), name="date")
    table = pd.DataFrame(counts, days).melt(var_name="zone", ignore_index=False).reset_index()
    table.rename(columns={"value": "pickups"}).to_csv(path, index=False)
    cabcast.ingest(store, path, service="fleet")


@pytest.fixture
def store(tmp_path):
    counts = np.random.default_rng(0).poisson(300, (70, 3))
    counts[:, 0], counts[-16:, 0], counts[-2:, 1] = 300, 0, 900
    store = cabcast.Store(tmp_path / "store")
    load(counts, store, tmp_path / "long.csv")
    cabcast.train(store, workers=1, rounds=1)
    return store


def read_section(store, folder):
    cabcast.report(store, output=folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    return page.partition('<section id="episodes">')[2].partition("</section>")[0]


def test_a_silent_zone_and_an_open_episode_say_since_when(store, tmp_path):
    section = read_section(store, tmp_path)
    assert "Still at zero, since Sat 24 Feb" in section
    assert "against 300 a day" in section
    assert "Still open, since Sat 9 Mar" in section


def test_a_short_history_is_no_all_clear(store, tmp_path):
    cabcast.remove(store, "long.csv")
    load(np.full((24, 3), 300), store, tmp_path / "short.csv")
    section = read_section(store, tmp_path)
    assert "Too few days of data to judge" in section
    assert "usual band" not in section
