"""Screens the features, then trains sigmoid networks on those that pass."""

from dataclasses import dataclass

import numpy as np

from cabcast.analytics.screening.features import fill_blanks, find_medians
from cabcast.analytics.screening.grades import grade_against_best, sample_rows
from cabcast.core.progress import track
from cabcast.forecasting.network.backprop import (
    SIGMOID,
    AdamW,
    Network,
    differentiate_cross_entropy,
    softmax,
)

# The source tries these sizes and keeps one. Their mean needs no rows set aside to choose.
HIDDEN_SIZES = (5, 10, 15, 20)
PROBE_SIZES = (10,)
STEPS = 800
BATCH_ROWS = 2048
RATE = 0.03
PENALTY = 0.3
FOLDS = 5


@dataclass(frozen=True)
class Classifier:
    """Everything in it, the choice of features included, comes from its training rows alone."""

    kept: np.ndarray  # by feature. The next three are by kept feature.
    medians: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    networks: list[Network]

    def predict_from_kept(self, features: np.ndarray) -> np.ndarray:
        """From the kept features alone, which are all that new rows need."""
        inputs = (fill_blanks(features, self.medians) - self.centre) / self.scale
        return _vote(self.networks, inputs.astype(np.float32)).argmax(axis=1)


def fit_classifier(features: np.ndarray, classes: np.ndarray) -> Classifier:
    medians = find_medians(features)
    filled = fill_blanks(features, medians)
    centre = filled.mean(axis=0)
    scale = np.where(np.ptp(filled, axis=0), filled.std(axis=0), np.inf)
    inputs = ((filled - centre) / scale).astype(np.float32)
    kept = screen(inputs, classes)
    networks = _train(inputs[:, kept], classes, HIDDEN_SIZES)
    return Classifier(kept, medians[kept], centre[kept], scale[kept], networks)


def cross_validate(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's class by a classifier that never saw the row."""
    folds = deal_folds(classes)
    predicted = np.empty_like(classes)
    for fold in track(range(FOLDS), "Cross-validating", FOLDS):
        held = folds == fold
        classifier = fit_classifier(features[~held], classes[~held])
        predicted[held] = classifier.predict_from_kept(features[held][:, classifier.kept])
    return predicted


def deal_folds(classes: np.ndarray) -> np.ndarray:
    """Each row's fold. The classes are dealt out in turn, so even the rarest is spread evenly."""
    order = np.lexsort([np.random.default_rng(0).random(len(classes)), classes])
    return order.argsort() % FOLDS


def screen(inputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Which inputs to keep.

    Strong inputs hide weak ones, so those that fail against the classes are graded again, against
    the residuals of a network on the others.
    """
    truth = np.eye(classes.max() + 1)[classes]
    kept = _pass_grading(inputs, truth)
    if kept.any() and not kept.all():
        fitted = _vote(_train(inputs[:, kept], classes, PROBE_SIZES), inputs[:, kept])
        kept[~kept] = _pass_grading(inputs[:, ~kept], truth - fitted)
    if kept.all() or (kept.any() and not _loses_too_much(inputs, classes, kept)):
        return kept
    return np.ones_like(kept)


def _pass_grading(inputs: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """Graded against each class and, since classes often have an order, against their number."""
    targets = np.column_stack([by_class, by_class @ np.arange(by_class.shape[1])])
    rows = sample_rows(len(inputs), inputs.shape[1] * targets.shape[1])
    return grade_against_best(inputs[rows], targets[rows])["kept"].to_numpy(copy=True)


def _loses_too_much(inputs: np.ndarray, classes: np.ndarray, kept: np.ndarray) -> bool:
    """Whether all inputs beat the kept ones on held-out rows, since grades miss interactions."""
    held = deal_folds(classes) == FOLDS - 1

    def find_hits(columns: np.ndarray) -> np.ndarray:
        networks = _train(columns[~held], classes[~held], PROBE_SIZES)
        return _vote(networks, columns[held]).argmax(axis=1) == classes[held]

    gains = find_hits(inputs).astype(int) - find_hits(inputs[:, kept])
    return bool(gains.sum() > np.sqrt(abs(gains).sum()))  # by over one standard error


def _train(inputs: np.ndarray, classes: np.ndarray, sizes: tuple[int, ...]) -> list[Network]:
    rng = np.random.default_rng(0)
    networks = [Network([inputs.shape[1], size, classes.max() + 1], SIGMOID) for size in sizes]
    for network in networks:
        network.randomise(rng)
        parameters = network.parameters
        optimiser = AdamW(parameters)
        for step in range(STEPS):
            is_large = len(inputs) > BATCH_ROWS
            rows = rng.integers(len(inputs), size=BATCH_ROWS) if is_large else slice(None)
            # By column, the softmax over a row's few classes is several times as quick.
            outputs = np.asfortranarray(network.forward(inputs[rows]))
            network.backward(differentiate_cross_entropy(outputs, classes[rows]))
            parameters.gradient += PENALTY / len(inputs) * parameters.values
            optimiser.step(RATE * min(1, 2 * (1 - step / STEPS)))
    return networks


def _vote(networks: list[Network], inputs: np.ndarray) -> np.ndarray:
    return np.mean([softmax(network.forward(inputs)) for network in networks], axis=0)
