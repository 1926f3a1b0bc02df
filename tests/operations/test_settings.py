import pytest

from cabcast import CabcastError
from cabcast.operations import settings


@pytest.mark.parametrize(
    ("name", "value", "read", "sentence"),
    [
        ("CABCAST_FORECAST_DAYS", "14d", settings.read_forecast_days, "Give a whole number"),
        ("CABCAST_FORECAST_DAYS", "0", settings.read_forecast_days, "from 1 to"),
        ("CABCAST_TRAINING", '{"rounds": 0}', settings.read_training, ": rounds must be from 1"),
        ("CABCAST_TRAINING", "rounds=5", settings.read_training, "Write it as"),
        ("CABCAST_START", "today", settings.read_start, "Write it as 2019-01-31"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, read, sentence):
    monkeypatch.setenv(name, value)
    with pytest.raises(CabcastError, match=f"^{name} is .*{sentence}"):
        read()
