import pytest

import cabcast
from tests.support.logs import between, simulate_log


@pytest.mark.slow
def test_a_morning_that_an_export_lacks_is_named_and_lowers_nothing(tmp_path, caplog):
    log = simulate_log("2024-01-01", "2024-02-12 12:00", per_day=1440)
    lost = between(log, "2024-02-12 06:00", "2024-02-12 11:00").index
    for name, trips in {"whole": log, "holed": log.drop(lost)}.items():
        cabcast.ingest(store := cabcast.Store(tmp_path / name), trips)
        cabcast.train(store, model="gp")
        hours = cabcast.forecast(store, start="2024-02-12", days=1, every="hour", total=True)
        assert hours["mean"][12:16].sum() == pytest.approx(240, rel=0.1)
        caplog.clear()
        assert cabcast.nowcast(store=store)["mean"].sum() == pytest.approx(240, rel=0.1)
        assert ("gap from 2024-02-12 06:00 to 2024-02-12 11:00" in caplog.text) == (name == "holed")
