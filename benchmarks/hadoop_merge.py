"""The merge job on YARN, beside a line-at-a-time Pydoop job. It needs a running cluster.

    python -m benchmarks.hadoop_merge [ROWS]

Both start from the same simulated CSV file on HDFS, and end with the sums in the driver.
"""

import io
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.comparison import Comparison, time_median
from benchmarks.simulated_trips import spread_pickups, write_trips
from cabcast.core.trips import Measures
from cabcast.engine import Engine, LocalEngine
from cabcast.engine.hadoop import HadoopEngine, pipes
from cabcast.filesystem import Location, locate
from cabcast.filesystem.hdfs.location import HdfsLocation
from cabcast.filesystem.hdfs.site import name_user, read_site
from cabcast.ingestion.merge.handover import load_month
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import describe_source
from cabcast.store import paths
from cabcast.store.facts import unpack_rows
from cabcast.tables import ReadOptions

MONTH = "2019-01"
NAME = f"yellow_tripdata_{MONTH}.csv"
ROWS = 20_000_000
FEW_ROWS = 1_000
SUMS = ["pickups", "cab_seconds", "revenue_mills"]


def measure(rows: int = ROWS) -> list[Comparison]:
    engine = HadoopEngine()
    with tempfile.TemporaryDirectory() as local, engine.scratch() as folder:
        path, file = Path(local, NAME), folder / NAME
        simulate(path, FEW_ROWS, file)
        fixed_seconds = time_median(lambda: merge_month(file, engine))
        written = simulate(path, rows, file)
        local_seconds = time_median(lambda: merge_month(locate(path), LocalEngine()))
        ours = []
        seconds = time_median(lambda: ours.append(merge_month(file, engine)))
        started = time.perf_counter()
        theirs = sum_line_by_line(file)
        peer_seconds = time.perf_counter() - started
    pd.testing.assert_frame_equal(
        sort_sums(tabulate(ours[0])), sort_sums(theirs), check_dtype=False, check_exact=True
    )
    return [
        Comparison(
            work=f"Merge of {written:,} simulated CSV rows on one-node YARN",
            seconds=seconds,
            peer="Pydoop, a line at a time, with a combiner",
            peer_seconds=peer_seconds,
            note=f"A job's fixed cost is {fixed_seconds:.1f} s. "
            f"The local engine takes {local_seconds:.1f} s for the same rows.",
        )
    ]


def simulate(path: Path, rows: int, copy: Location) -> int:
    written = write_trips(path, *spread_pickups(MONTH, rows * 99 // 100), uncounted_share=0.0102)
    locate(path).copy_to(copy)
    return written


def merge_month(file: Location, engine: Engine) -> Measures:
    with engine.scratch() as folder:
        [counted] = merge(
            [describe_source([file], NAME, ReadOptions(), None, None)], engine, folder
        )
        return unpack_rows(load_month(counted.url).files[paths.MEASURES], Measures)


def tabulate(measures: Measures) -> pd.DataFrame:
    cells = measures.select(measures.pickups > 0)  # The others hold only drop-offs.
    zones = np.array(cells.zones, int)[cells.zone_codes]
    sums = {name: getattr(cells, name) for name in SUMS}
    return pd.DataFrame({"time": cells.times.astype("M8[s]"), "zone": zones, **sums})


def sum_line_by_line(file: HdfsLocation) -> pd.DataFrame:
    launcher, output = file.parent / "task.sh", file.parent / "output"
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        launcher.write_bytes(pipes.write_launcher("benchmarks.hadoop_line_mapper", name_user()))
    # As many map tasks as cabcast has, and Hadoop's usual sort buffer.
    tasks = int(read_site("mapred").get("mapreduce.job.maps", 2))
    settings = {
        "trips.month": MONTH,
        "mapreduce.input.fileinputformat.split.minsize": str(file.size() // tasks + 1),
        "mapreduce.input.fileinputformat.split.maxsize": str(file.size() // tasks + 1),
        "mapreduce.task.io.sort.mb": "100",
        "mapreduce.job.reduces": str(tasks),
        "mapreduce.pipes.isjavarecordreader": "true",
        "mapreduce.pipes.isjavarecordwriter": "true",
    }
    places = {"-program": launcher, "-input": file, "-output": output}
    arguments = [word for option, place in places.items() for word in (option, str(place.path))]
    outcome = pipes.run_pipes(arguments, settings, name_user())
    if not (output / "_SUCCESS").exists():
        raise RuntimeError("\n".join(outcome.last_lines))
    text = b"".join(part.read_bytes() for part in output.children())
    return pd.read_csv(
        io.BytesIO(text), sep="\t", names=["time", "zone", *SUMS], parse_dates=["time"]
    )


def sort_sums(sums: pd.DataFrame) -> pd.DataFrame:
    return sums.astype({"time": "M8[s]"}).sort_values(["time", "zone"], ignore_index=True)


if __name__ == "__main__":
    for comparison in measure(*map(int, sys.argv[1:])):
        print(f"{comparison} ratio {comparison.ratio:.1f}")
