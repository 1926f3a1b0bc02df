"""The tables of docs/live.md: python -m benchmarks.live_accuracy"""

import numpy as np
import pandas as pd

import cabcast
from benchmarks.nab import Tally
from benchmarks.nab_families import DEFAULT, GRID, TAXI, compare_families, tally_files
from benchmarks.real_data import DATA
from cabcast.analytics.alerts.bands import METHODS, Bands
from cabcast.analytics.svr.grey import forecast_grey

RUNS = 20
DAY_ROWS = 144
WEEK_ROWS = 7 * DAY_ROWS


def simulate_alerts(weeks: int = 8, runs: int = RUNS) -> pd.DataFrame:
    """False alerts in simulated ten-minute series after their third week, and faults caught.

    Each fault strikes a copy of the series at 08:00 on its last Wednesday, in the rush.
    """
    rng = np.random.default_rng(1)
    times = pd.date_range("2025-03-03", periods=weeks * WEEK_ROWS, freq="10min", unit="s")
    hour = (times.hour + times.minute / 60).to_numpy()
    rush = np.exp(-((hour - 8.5) ** 2) / 4) + np.exp(-((hour - 18) ** 2) / 8)
    shape = 0.3 + np.where(times.day_of_week < 5, rush, np.exp(-((hour - 14) ** 2) / 30))
    mean = np.repeat(shape[:, None] / shape.mean(), runs, axis=1)
    kinds = {
        **{f"Poisson, {size:g} a row": rng.poisson(size * mean) for size in (0.1, 3, 30, 1000)},
        "Overdispersed, 30 a row": rng.poisson(30 * mean * rng.gamma(20, 1 / 20, mean.shape)),
        "Gaussian, 100 ± 5": rng.normal(100 * mean, 5),
    }
    start = len(times) - 5 * DAY_ROWS + 48
    faults = {"Silent 3 h": (0, 18), "Halved 3 h": (0.5, 18), "Doubled 1 h": (2, 6)}
    rows = []
    for kind, clean in kinds.items():
        lanes = np.repeat(clean[:, None].astype(float), 1 + len(faults), axis=1)
        for copy, (factor, length) in enumerate(faults.values(), 1):
            lanes[start : start + length, copy] = np.rint(factor * clean[start : start + length])
        values = lanes.reshape(len(times), -1)
        band = Bands(values.shape[1]).observe_all(times.asi8, values, np.zeros(len(times), bool))
        alerts = band.alert.reshape(lanes.shape)
        row = {
            "Simulated": kind,
            "False alerts a week": 7 * DAY_ROWS * alerts[3 * WEEK_ROWS :, 0].mean(),
        }
        for copy, (fault, (_, length)) in enumerate(faults.items(), 1):
            row[fault] = alerts[start : start + length, copy].any(axis=0).mean()
        rows.append(row)
    return pd.DataFrame(rows).set_index("Simulated")


def print_table(table: pd.DataFrame) -> None:
    for cells in [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]:
        print("| " + " | ".join(cells) + " |")
    print()


def main() -> None:
    folder = DATA / "series"
    nowcast = cabcast.nowcast(folder / "pems_train.csv", test=folder / "pems_test.csv")
    print(nowcast.nowcaster and nowcast.nowcaster.regression.setting, end="\n\n")
    print_table(nowcast.scores.round({"mae": 2, "mse": 1, "correlation": 3}))
    seven = np.array([[11, 10, 11, 13, 15, 16, 16]])
    print(f"GM(1,1) after the source's seven values: {forecast_grey(seven)[0]:.4f}\n")

    print_table(compare_families(tally_files([folder, folder / "nab"], GRID, "combined")))
    parts = {method: tally_files([folder], [DEFAULT], method)[0] for method in METHODS}
    rows = [(method, own[TAXI], sum(own.drop(TAXI), Tally())) for method, own in parts.items()]
    print_table(pd.DataFrame(rows, columns=["--method", "Taxi", "Traffic"]))
    simulated = simulate_alerts().round(2)
    simulated = simulated.iloc[:, :1].join(simulated.iloc[:, 1:].map("{:.0%}".format))
    print_table(simulated.reset_index())


if __name__ == "__main__":
    main()
