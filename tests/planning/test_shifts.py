import numpy as np
import pytest

from cabcast.core.errors import CabcastError
from cabcast.planning.shifts import parse_shifts


@pytest.mark.parametrize(
    "written", ["06-14,22-06", "6-14, 22-6", "06:00–14:00; 22:00 - 06:00", ["0600-1400", "22h-6h"]]
)
def test_shifts_are_read_as_people_write_them(written):
    assert parse_shifts(written).labels.tolist() == ["06-14", "22-06"]


@pytest.mark.parametrize("written", ["", "early", "06-25", "06:30-14:30", "06-14,,22-06"])
def test_other_shifts_are_refused(written):
    with pytest.raises(CabcastError, match="whole hours"):
        parse_shifts(written)


def test_a_shift_runs_on_into_the_next_day():
    shifts = parse_shifts("22-02,18-00,00-24,06-06")
    hours = np.arange(48.0).reshape(2, 24, 1)
    sums = shifts.reduce(shifts.extend(hours))[..., 0]
    assert sums[0].tolist() == [sum(range(*span)) for span in [(22, 26), (18, 24), (24,), (6, 30)]]
    assert np.isnan(sums[1]).tolist() == [True, False, False, True]
