"""States that release 0.1.0 saved, of a simulated series, go on with what they learnt."""

from pathlib import Path

import numpy as np
import pytest

import cabcast

FOLDER = Path(__file__).parent


def test_a_released_watcher_goes_on(tmp_path):
    watcher = cabcast.Watcher.load(FOLDER / "simulated_watcher_v1.npz")
    row = watcher.observe("2024-03-16 12:00", 33)
    assert row.baseline == pytest.approx(34.08549)
    # That release's band. Tails that start afresh would be narrower.
    assert (row.lo, row.hi) == pytest.approx((9.236821, 74.60368), abs=4)
    assert watcher.observe("2024-03-16 12:30", 200).alert == 1

    watcher.save(tmp_path / "state")
    later = "2024-03-16 13:00", 30
    assert cabcast.Watcher.load(tmp_path / "state").observe(*later) == watcher.observe(*later)


def test_a_released_nowcaster_goes_on():
    nowcaster = cabcast.Nowcaster.load(FOLDER / "simulated_nowcaster_v1.npz")
    assert nowcaster.forecast(2)["forecast"].tolist() == pytest.approx([36.05392, 35.64774])


def test_a_watchers_file_keeps_its_names(tmp_path):
    cabcast.Watcher().save(tmp_path / "state")
    changed = set(np.load(tmp_path / "state")) ^ set(np.load(FOLDER / "simulated_watcher_v1.npz"))
    assert changed == {"bands.episodes.caution", "bands.tails.peaks", "bands.tails.pending"}
