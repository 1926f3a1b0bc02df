"""States that release 0.1.0 saved, of a simulated series, go on as they did there."""

from pathlib import Path

import pytest

import cabcast

FOLDER = Path(__file__).parent


def test_a_released_watcher_goes_on():
    watcher = cabcast.Watcher.load(FOLDER / "simulated_watcher_v1.npz")
    row = watcher.observe("2024-03-16 12:00", 33)
    assert (row.baseline, row.lo, row.hi) == pytest.approx((34.08549, 9.236821, 74.60368))


def test_a_released_nowcaster_goes_on():
    nowcaster = cabcast.Nowcaster.load(FOLDER / "simulated_nowcaster_v1.npz")
    assert nowcaster.forecast(2)["forecast"].tolist() == pytest.approx([36.05392, 35.64774])
