import numpy as np
import pytest

from cabcast.planning.calibration import Expected, calibrate


def test_bands_follow_how_the_errors_go_together():
    """Two areas of 20 zones, alike but for this: in the second all zones err the same way."""
    random = np.random.default_rng(0)
    errors = random.normal(0, 0.2, (4000, 1, 2, 20))
    errors[:, :, 1] = errors[:, :, 1, :1]
    actual = random.poisson(20 * np.exp(errors - 0.02)).sum(axis=3).astype(float)
    expected = Expected(np.full(actual.shape, 400.0), np.full(actual.shape, 20.0))
    calibration = calibrate(Expected(expected.mean[:500], expected.deviation[:500]), actual[:500])
    widths = calibration.find_half_width(expected, 0.8)
    assert widths[0, 0, 1] > 2 * widths[0, 0, 0]
    assert (np.abs(actual - 400) <= widths).mean(axis=0) == pytest.approx(0.8, abs=0.06)
    assert (actual <= calibration.find_quantile(expected, 0.9)).mean() == pytest.approx(
        0.9, abs=0.03
    )


def test_with_no_past_the_bands_are_a_little_wider_than_the_model_says():
    expected = Expected(np.full((3, 1, 1), 100.0), np.full((3, 1, 1), 10.0))
    widths = calibrate(expected, np.full((3, 1, 1), np.nan)).find_half_width(expected, 0.8)
    assert 12.8 < widths[0, 0, 0] < 16
