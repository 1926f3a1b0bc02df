import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.analytics.screening.demand import describe_input, tabulate_inputs
from tests.support.histories import expect_pickups, read_manhattan


def test_a_planner_is_told_what_moves_simulated_demand(tmp_path):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2022-01-03", periods=500)
    is_wet = rng.random(len(dates)) < 0.2
    pickups = rng.poisson(expect_pickups(dates, (300, 600, 900)) * (1 + 0.3 * is_wet[:, None]))
    counts = pd.DataFrame(pickups, pd.Index(dates, name="date"), pd.Index([1, 2, 3], name="zone"))
    weather = {"date": dates, "rain_mm": 12.0 * is_wet, "wind_ms": rng.uniform(1, 9, len(dates))}
    store = cabcast.Store(tmp_path)
    cabcast.ingest(store, counts.stack().rename("pickups").reset_index(), pd.DataFrame(weather))

    result = cabcast.drivers(store=store)
    kept = result.table.loc[result.table["kept"], "feature"].tolist()
    assert kept[0] == "rain"
    assert "wind" in result.table["feature"].tolist()
    assert "wind" not in kept
    _, _, effect = result.findings[0].partition("wettest days ")
    assert int(effect[:3]) == pytest.approx(30, abs=4)


@pytest.mark.slow
def test_every_input_has_words_of_its_own(data):
    names = tabulate_inputs(read_manhattan(data))[0].columns
    assert [name for name in names if describe_input(name) == name] == []
    assert len(set(map(describe_input, names))) == len(names)
