"""Alerts on four of NAB's families, with the tails' settings chosen on three at a time."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.nab import Tally, Window, tally_alerts
from cabcast.analytics.alerts.bands import Bands
from cabcast.analytics.alerts.spread import Tails
from cabcast.analytics.series.reading import read_series
from cabcast.analytics.series.series import Series

TAXI = "nyc_taxi.csv"
Setting = tuple[float, float]  # the tails' margin and their memory in rows
DEFAULT: Setting = float(Tails.margin), float(Tails.memory_rows)
MARGINS = [1.2, 1.25, 1.3, 1.35, 1.4, 1.45, 1.5]
GRID: list[Setting] = list(product(MARGINS, [2500, 5000, 7500, 10_000]))


def read_labelled(folder: Path) -> Iterator[tuple[str, Series, list[Window]]]:
    """Each file that the folder's windows.json lists: its name, its series and its windows."""
    for name, spans in json.loads((folder / "windows.json").read_text()).items():
        series = read_series(folder / name, None, None).tidy()
        edges = np.array(spans, "datetime64[s]").reshape(-1, 2)
        firsts = series.times.searchsorted(edges[:, 0])
        lasts = series.times.searchsorted(edges[:, 1], "right") - 1
        yield name, series, list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def tally_files(folders: list[Path], settings: list[Setting], method: str) -> pd.DataFrame:
    """Tallies, as files × settings. Each setting is a lane, so all cost little more than one."""
    tallies = {}
    for folder in folders:
        for name, series, windows in read_labelled(folder):
            bands = Bands(len(settings), method)
            bands.tails.margin, bands.tails.memory_rows = np.transpose(settings)
            values = np.repeat(series.values[:, None], len(settings), axis=1)
            band = bands.observe_all(series.seconds, values, np.zeros(len(series), bool))
            tallies[name] = [tally_alerts(alerts, windows) for alerts in band.alert.T]
    return pd.DataFrame.from_dict(tallies, orient="index")


def name_family(file: str) -> str:
    return "realKnownCause" if file == TAXI else Path(file).parent.name or "realTraffic"


def hold_out(tallies: pd.DataFrame) -> dict[str, tuple[int, Tally]]:
    """For each family, the setting that scores best on the others, and its own tally with it."""
    families = tallies.index.map(name_family)
    held_out = {}
    for family in sorted(set(families)):
        points = tallies[families != family].map(lambda tally: tally.points).sum()
        best = int(points.argmax())
        held_out[family] = best, sum(tallies.loc[families == family, best], Tally())
    return held_out


def compare_families(tallies: pd.DataFrame) -> pd.DataFrame:
    """The tallies of `GRID`, held out and with the defaults."""
    defaults, held_out = tallies[GRID.index(DEFAULT)], hold_out(tallies)
    families = tallies.index.map(name_family)
    rows = [
        (family, "{:g}, {:,}".format(*GRID[best]), own, sum(defaults[families == family], Tally()))
        for family, (best, own) in held_out.items()
    ]
    together = sum((own for _, own in held_out.values()), Tally())
    rows.append(("Together", "", together, sum(defaults, Tally())))
    best, _ = held_out[name_family(TAXI)]
    rows.append((TAXI, "", tallies[best][TAXI], defaults[TAXI]))
    return pd.DataFrame(rows, columns=["Family", "Chosen on the others", "Held out", "Defaults"])
