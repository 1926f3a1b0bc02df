import numpy as np
import pytest

from cabcast.forecasting.features.timeline import build_timeline
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.network.training_set import LEADS_PER_DAY, draw_rows
from tests.support.histories import simulate_history


def test_each_worker_draws_its_own_share_of_the_rows():
    history = simulate_history(207)
    timeline = build_timeline(history, learn_normals(history.weather))
    first, second = (draw_rows(timeline, 0.35, np.random.default_rng(seed)) for seed in (0, 1))
    assert len(first) == len(second) == pytest.approx(0.35 * 200 * LEADS_PER_DAY, abs=1)
    assert np.mean(first.days == second.days) < 0.05
    assert (first.origins < first.days).all()
