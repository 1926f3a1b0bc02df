"""Training and validation against PyTorch and mlforecast, and on one core against two."""

import datetime as dt
import tempfile

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.comparison import Comparison, time_median
from benchmarks.mlforecast_peer import PEER, validate_with_mlforecast
from benchmarks.real_data import DATA
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import validate
from cabcast.forecasting.network import residual
from cabcast.forecasting.network.backprop import AdamW
from cabcast.forecasting.network.residual import Examples, ResidualNetwork
from cabcast.forecasting.network.training_set import (
    draw_rows,
    prepare_training_set,
    select_training_history,
)
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import read_manhattan


def measure() -> list[Comparison]:
    history = read_manhattan(DATA)
    two_years = history.until(dt.date(2018, 12, 31))
    return [_compare_steps(two_years), _compare_validation(history)]


def _compare_validation(history: History) -> Comparison:
    plan = ValidationPlan(dt.date(2019, 1, 1), horizons=(7,))
    tables = {}

    def run_ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = validate(history, plan, TrainingSettings(), LocalEngine(), locate(folder))
        tables["cabcast"] = result.forecasts

    def run_peer() -> None:
        tables[PEER] = validate_with_mlforecast(history, plan)

    seconds, peer_seconds = time_median(run_ours), time_median(run_peer)
    if len({(len(table), table["actual"].sum()) for table in tables.values()}) > 1:
        raise AssertionError("cabcast and mlforecast scored different zone-days")
    ours, peers = ((table["forecast"] - table["actual"]).abs().mean() for table in tables.values())
    work = "`validate`, Manhattan 2019 at horizon 7"
    note = f"MAE {ours:.0f} against {peers:.0f}"
    return Comparison(work, seconds, PEER, peer_seconds, note)


def _compare_steps(history: History) -> Comparison:
    """The same network, first weights, batches, loss and optimiser."""
    training_set = prepare_training_set(select_training_history(history))
    examples = training_set.make_examples(
        draw_rows(training_set.timeline, 1, np.random.default_rng(0))
    )
    network = ResidualNetwork(training_set.scaler, len(training_set.history.zones))
    network.randomise(np.random.default_rng(0))
    first = {name: values.copy() for name, values in network.parameters.value_of.items()}
    batches = residual.shuffle_batches(len(examples.targets), np.random.default_rng(1))
    learnt = {}

    def run_ours() -> None:
        for name, values in first.items():
            network.parameters.value_of[name][:] = values
        network.learn(examples, 1, np.random.default_rng(1))

    def run_peer() -> None:
        learnt.update(_learn_with_torch(first, examples, batches))

    torch.set_num_threads(1)
    with threadpool_limits(1):
        seconds, peer_seconds = time_median(run_ours, 5), time_median(run_peer, 5)
    peers = np.concatenate([values.ravel() for values in learnt.values()])
    moved = peers - np.concatenate([values.ravel() for values in first.values()])
    if np.linalg.norm(peers - network.parameters.values) > 0.05 * np.linalg.norm(moved):
        raise AssertionError("cabcast and PyTorch learnt different weights")
    rate = batches.size * examples.targets.shape[1] / seconds
    note = f"{rate / 1e6:.1f} million rows a second"
    return Comparison("Training steps on one core", seconds, "PyTorch", peer_seconds, note)


def _learn_with_torch(
    first: dict[str, np.ndarray], examples: Examples, batches: np.ndarray
) -> dict[str, np.ndarray]:
    part = {name: torch.tensor(values, requires_grad=True) for name, values in first.items()}
    betas = AdamW.MEAN_MEMORY, AdamW.SQUARE_MEMORY
    optimiser = torch.optim.AdamW(
        part.values(), betas=betas, weight_decay=residual.WEIGHT_DECAY, fused=True
    )
    batch, unit = examples.batch, residual.UNIT
    arrays = batch.of_zone, batch.of_day, batch.zones, batch.log_std, examples.targets
    tables = [torch.from_numpy(array) for array in (*arrays, examples.weights)]
    rates = residual.schedule_rates(len(batches), stage=1)
    for groups, rate in zip(torch.from_numpy(batches), rates, strict=True):
        of_zone, of_day, zones, log_std, targets, weights = (
            t.index_select(0, groups) for t in tables
        )
        inputs = torch.cat([of_zone, torch.embedding(part["embedding"], zones)], dim=2)
        shared = torch.addmm(part["biases0"], of_day, part["shared"])
        hidden = torch.relu_(inputs @ part["weights0"] + shared[:, None]).flatten(0, 1)
        hidden = torch.relu_(torch.addmm(part["biases1"], hidden, part["weights1"]))
        outputs = torch.addmm(part["biases2"], hidden, part["weights2"])
        median, mean, spread = (outputs.view(*zones.shape, 3) + inputs @ part["skip"]).unbind(2)
        misses = (unit * median - targets).abs()
        # The slopes of the two side losses are clipped, so they are given as constants.
        with torch.no_grad():
            mean_slope = (((unit * mean).exp() - targets.exp()) / unit).clamp(-10, 10)
            spread_slope = (1 - misses * (-spread - log_std).exp()).clamp(-10, 10)
        sides = residual.SIDE_WEIGHT * (mean_slope * mean + spread_slope * spread)
        optimiser.zero_grad()
        (weights * (misses / unit + sides)).sum().backward()
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
    return {name: values.detach().numpy() for name, values in part.items()}


if __name__ == "__main__":
    for comparison in measure():
        print(comparison, f"{comparison.ratio:.2f}×")
