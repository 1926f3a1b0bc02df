import numpy as np
import pandas as pd
import pytest

from cabcast.ingestion.frames.reading import describe_frame, read_frame
from tests.support.logs import simulate_log


def count_by_day(log):
    days = log["pickup_time"].dt.floor("D").rename("date")
    return log.groupby([days, "zone"]).size().rename("pickups").reset_index()


@pytest.mark.parametrize("reshape", [pd.DataFrame, count_by_day])
def test_the_days_that_an_event_excludes_are_not_learnt(reshape):
    frame = reshape(simulate_log("2024-01-01", "2024-01-08"))
    events = pd.DataFrame(
        {"date": ["2024-01-03"], "name": "Works", "zone": "PORT", "exclude": True}
    )
    history = read_frame(frame, describe_frame(None, holidays=events)).pickups
    assert np.argwhere(np.isnan(history.daily)).tolist() == [[2, history.zones.index("port")]]
    assert [event.zone for event in history.events] == ["port"]
