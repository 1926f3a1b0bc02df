from types import SimpleNamespace

import pytest

from cabcast.engine import LocalEngine
from cabcast.forecasting.intraday.model import IntradayModel
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from tests.support.fine_demand import simulate_fine_demand


@pytest.fixture(scope="package")
def fitted():
    """Six weeks learnt, and a seventh that only the fine steps hold."""
    whole, demand = simulate_fine_demand()
    history, start, engine = whole.until(whole.days[41]), 42 * 48, LocalEngine()
    with engine.scratch() as folder:
        model = Model.fit(history, TrainingSettings(workers=2), engine, folder)
        intraday = IntradayModel.fit(model, history, demand.until(start), engine, folder)
    return SimpleNamespace(
        model=model, intraday=intraday, history=history, whole=whole, demand=demand, start=start
    )
