"""`make whole-system`: the paper's whole pipeline, as an operator would run it.

Monthly CSVs of simulated trips, thinned from the real Manhattan counts, are served on loopback.
`make backfill` takes them through Airflow into HDFS. The merge, k-means and the training rounds
run on YARN. Then the retrain DAG's experiment validates on the last third of the months.
"""

import gzip
import shutil
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import cabcast
from benchmarks.real_data import DATA
from benchmarks.simulated_trips import write_trips
from cabcast.forecasting.backtest.storage import VALIDATIONS, unpack_validation
from cabcast.operations.settings import FORECAST_DAG, RETRAIN_DAG
from cabcast.sources.downloads.months import TripMonth, list_months
from cabcast.store.artifacts import read_newest
from tests.support.airflow import CHECKOUT, Airflow
from tests.support.hdfs import hdfs_folder, list_applications
from tests.support.publishers import Publishers

FOLDER = CHECKOUT / ".services/whole-system"
KEPT_SHARE = 0.02


def simulate_months(months: list[str]) -> tuple[list[Path], pd.DataFrame]:
    """The files, and the counts that they were made from."""
    counts = pd.read_csv(DATA / "counts/manhattan_daily_2017_2019.csv.gz", parse_dates=["date"])
    counts["pickups"] = np.random.default_rng(0).binomial(counts["pickups"], KEPT_SHARE)
    counts = counts[counts["date"].dt.strftime("%Y-%m").isin(months)]
    files = []
    for month, rows in counts.groupby(counts["date"].dt.strftime("%Y-%m")):
        plain = FOLDER / f"simulated/yellow_tripdata_{month}.csv"
        plain.parent.mkdir(parents=True, exist_ok=True)
        write_trips(plain, *(rows[name].to_numpy() for name in ("date", "zone", "pickups")))
        files.append(plain.with_suffix(".csv.gz"))
        files[-1].write_bytes(gzip.compress(plain.read_bytes(), compresslevel=1))
        plain.unlink()
    return files, counts


def check_counts(store: cabcast.Store, counts: pd.DataFrame) -> None:
    stored, made = (
        table[table["pickups"] > 0].set_index(["date", "zone"])["pickups"].to_dict()
        for table in (cabcast.demand(store), counts)
    )
    if stored != made:
        raise click.ClickException("The stored counts differ from those that the files hold.")
    click.echo(f"All {sum(made.values()):,} simulated trips came back, by day and zone.")


def run_experiment(airflow: Airflow, months: list[str]) -> None:
    cut_off, end = (
        TripMonth("yellow", months[place]).last_day for place in (-len(months) // 3 - 1, -1)
    )
    click.echo(f"Training until {cut_off}, and validating until {end}")
    dates = {"train_until": str(cut_off), "validate_until": str(end)}
    run = airflow.api.wait_for(airflow.api.trigger(RETRAIN_DAG, experiment=True, **dates))
    airflow.finish(run)
    validation, _ = unpack_validation(
        airflow.store.read(lambda s: read_newest(s, VALIDATIONS, "yellow"))
    )
    shown = validation.scores[["horizon", "mae", "mape_pct", "naive_mae", "naive_mape_pct"]]
    click.echo(shown.round(1).to_string(index=False))


def time_tasks(airflow: Airflow) -> None:
    """After a run of the daily DAG, so that its tasks are among them."""
    airflow.pause(FORECAST_DAG, False)
    airflow.finish(airflow.api.wait_for(airflow.api.trigger(FORECAST_DAG)))
    tasks: list[dict[str, Any]] = []
    path = "dags/~/dagRuns/~/taskInstances"
    while page := airflow.api.call("GET", path, state="success", offset=len(tasks))[
        "task_instances"
    ]:
        tasks += page
    seconds = pd.DataFrame(tasks).groupby(["dag_id", "task_id"])["duration"]
    click.echo(f"Each task's seconds:\n{seconds.agg(['count', 'median']).round(1).to_string()}")


def save_report(airflow: Airflow) -> None:
    page = airflow.log_in().get(f"{airflow.url}/cabcast/report.html?service=yellow")
    page.raise_for_status()
    (FOLDER / "report.html").write_bytes(page.content)
    click.echo(f"The report from Airflow's page is saved as {FOLDER / 'report.html'}")


@click.command(help=__doc__)
@click.argument("first")
@click.argument("last")
def main(first: str, last: str) -> None:
    months, started = list_months(first, last), time.monotonic()
    if len(months) < 3 or first < "2017-01" or last > "2019-12":
        raise click.ClickException("Choose three or more months of 2017 to 2019.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    files, counts = simulate_months(months)
    earlier_jobs = len(list_applications(""))
    with Publishers(DATA) as publishers, hdfs_folder() as home:
        publishers.files |= {file.name: file for file in files}
        settings = {"CABCAST_ENGINE": "hadoop", "CABCAST_TRAINING": '{"combine": "best"}'}
        airflow = Airflow(FOLDER, publishers, CABCAST_STORE=str(home), **settings)
        with airflow.store.writing() as change:
            change.catalog.is_simulated = True
        with airflow.running():
            click.echo(
                f"Airflow is at {airflow.url}; admin's password is in {airflow.state}/password"
            )
            airflow.make("backfill", f"FROM={first}", f"TO={last}", "FORMAT=csv", check=True)
            check_counts(airflow.store, counts)
            run_experiment(airflow, months)
            time_tasks(airflow)
            save_report(airflow)
            jobs = pd.Series(job["name"] for job in list_applications("")[earlier_jobs:])
            click.echo(f"YARN ran these jobs:\n{jobs.value_counts().to_string()}")
            click.echo(f"That took {(time.monotonic() - started) / 60:.1f} minutes.")
            click.pause(f"Look at {airflow.url}/plugin/cabcast, then press a key to stop.")


if __name__ == "__main__":
    main()
