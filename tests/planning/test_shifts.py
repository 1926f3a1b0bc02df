import numpy as np
import pytest

from cabcast.core.errors import CabcastError
from cabcast.planning.shifts import parse_shifts


@pytest.mark.parametrize(
    "written", ["06-14,22-06", "6-14, 22-6", "06:00–14:00; 22:00 - 06:00", ["0600-1400", "22h-6h"]]
)
def test_shifts_are_read_as_people_write_them(written):
    assert parse_shifts(written).labels.tolist() == ["06-14", "22-06"]


@pytest.mark.parametrize("written", ["", "early", "06-25", "06:20-14:30", "06-14,,22-06"])
def test_other_shifts_are_refused(written):
    with pytest.raises(CabcastError, match="quarter hours"):
        parse_shifts(written)


def test_a_shift_runs_on_into_the_next_day():
    shifts = parse_shifts("22-02,18-00,00-24,06-06")
    hours = np.arange(48.0).reshape(2, 24, 1)
    sums = shifts.reduce(shifts.extend(hours))[..., 0]
    assert sums[0].tolist() == [sum(range(*span)) for span in [(22, 26), (18, 24), (24,), (6, 30)]]
    assert np.isnan(sums[1]).tolist() == [True, False, False, True]


def test_a_shift_may_start_on_a_quarter_hour_and_counts_its_part_of_the_hour():
    shifts = parse_shifts("6:15-7:30, 2345-0030")
    assert shifts.labels.tolist() == ["06:15-07:30", "23:45-00:30"]
    sums = shifts.reduce(shifts.extend(np.arange(48.0).reshape(2, 24, 1)))
    assert sums[0, :, 0].tolist() == [0.75 * 6 + 0.5 * 7, 0.25 * 23 + 0.5 * 24]


def test_periods_end_wherever_a_shift_starts_or_ends():
    periods = parse_shifts("04-12,10:30-18,22-06").split()
    assert periods.spans == ((4, 6), (6, 10.5), (10.5, 12), (12, 18), (22, 28))
