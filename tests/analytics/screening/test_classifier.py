import numpy as np
import pytest

import cabcast
from cabcast.analytics.screening import classifier
from cabcast.analytics.screening.classifier import (
    cross_validate,
    deal_folds,
    fit_classifier,
    screen,
)
from cabcast.analytics.screening.grades import grade_columns


def test_a_weak_input_is_found_behind_a_strong_one():
    inputs = np.random.default_rng(0).uniform(-1, 1, (1000, 6)).astype(np.float32)
    classes = np.digitize(inputs[:, 0] + 0.05 * inputs[:, 1], [-0.5, 0, 0.5])
    assert not grade_columns(inputs, classes).kept[1]
    kept = screen(inputs, classes)
    assert kept[:2].all()
    assert kept[2:].sum() <= 1


def test_inputs_that_tell_only_together_are_not_lost():
    features = np.random.default_rng(0).uniform(-1, 1, (900, 4))
    classes = (features[:, 0] * features[:, 1] + 0.2 * features[:, 2] > 0).astype(int)
    fitted = fit_classifier(features[:600], classes[:600])
    assert np.mean(fitted.predict_from_kept(features[600:, fitted.kept]) == classes[600:]) > 0.9


def test_screening_never_sees_the_rows_that_it_is_scored_on(monkeypatch):
    sizes = []

    def record(inputs, classes):
        sizes.append(len(inputs))
        return screen(inputs, classes)

    monkeypatch.setattr(classifier, "screen", record)
    features = np.random.default_rng(0).normal(size=(100, 40))
    classes = np.arange(100) % 2
    assert np.mean(cross_validate(features, classes) == classes) < 0.65
    assert sizes == [80] * 5


def test_folds_share_out_each_class():
    classes = np.repeat([0, 1], [45, 5])
    folds = deal_folds(classes)
    assert np.bincount(folds).tolist() == [10] * 5
    assert sorted(folds[classes == 1]) == [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_price_classes(data):
    result = cabcast.classify(data / "tables/price_classes.csv", target="price_range")
    assert result.accuracy >= 0.97
    assert result.accuracy == np.mean(result.table["predicted"] == result.table["price_range"])
