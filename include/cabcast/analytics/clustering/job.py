"""K-means as MapReduce jobs: one that seeds, then as few as Lloyd's rounds need.

The distinct points are sorted and dealt into blocks, whose number depends on the data alone. A
split is a list of blocks' URLs, so neither the rows' order nor the number of splits changes a sum.
"""

import logging
import math
from collections.abc import Sequence

import numpy as np

from cabcast.analytics.clustering import lloyd
from cabcast.analytics.clustering.lloyd import Groups, count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import SAMPLE_POINTS, Search, choose_centres, seed_groups
from cabcast.core.errors import CabcastError
from cabcast.core.serialization import deserialize, serialize
from cabcast.core.wording import option
from cabcast.engine import Engine, Job, Record
from cabcast.filesystem import Location, locate

log = logging.getLogger(__name__)

MAX_CLUSTERS = 500
_USUAL_BLOCKS = 8
_MOST_BLOCK_POINTS = 250_000
_KEY = "clusters"


def find_clusters(rows: np.ndarray, search: Search, engine: Engine) -> tuple[Groups, np.ndarray]:
    """The clusters of a finite matrix's rows, largest first, and each row's label."""
    points, places = count_distinct(rows)
    with engine.scratch() as folder:
        splits = write_blocks(points, folder, engine.split_bytes)
        seeds = engine.run(Job("k-means seeding", search, splits, map_seeds, reduce_seeds))[_KEY]
        clusters = refine_centres(seeds.arrays["centres"], splits, folder, engine)
    clusters = clusters[np.lexsort((clusters.centres[:, 0], -clusters.counts))].drop_empty()
    if len(clusters) < search.fewest == search.most:
        log.warning("The rows fill only %d of the %d clusters", len(clusters), search.most)
    return clusters, find_nearest(points.centres, clusters.centres)[places]


def check_k(k: int, rows: np.ndarray, what: str) -> None:
    """Refuse a k that these rows cannot fill. `what` names them in the message."""
    if not 1 <= k <= MAX_CLUSTERS:
        raise CabcastError(f"k is {k}, but must be from 1 to {MAX_CLUSTERS}.")
    # The first rows nearly always hold enough, which saves sorting them all.
    if len(count_distinct(rows[: 20 * k])[0]) < k and (found := len(count_distinct(rows)[0])) < k:
        raise CabcastError(
            f"Cannot make {k} clusters: the number of different {what} is {found}. Give a "
            f"{option('k')} of at most {found}, or leave it out."
        )


def write_blocks(points: Groups, folder: Location, split_bytes: int) -> list[list[str]]:
    usual = min(_USUAL_BLOCKS, len(points) // SAMPLE_POINTS)
    count = max(usual, math.ceil(len(points) / _MOST_BLOCK_POINTS))
    files = [folder / f"block-{index}.msgpack" for index in range(count)]
    for index, file in enumerate(files):
        file.write_bytes(serialize(points[index::count]))
    tasks = min(count, max(2, math.ceil(points.centres.nbytes / split_bytes)))
    return [split.tolist() for split in np.array_split(list(map(str, files)), tasks)]


def refine_centres(
    centres: np.ndarray, splits: list[list[str]], folder: Location, engine: Engine
) -> Groups:
    """Run Lloyd's rounds from `centres` until they converge. A job's plan is its centres' URL."""
    for number in range(lloyd.MAX_ROUNDS):
        file = folder / f"centres-{number}.msgpack"
        file.write_bytes(serialize(centres))
        record = engine.run(Job("k-means rounds", str(file), splits, map_rounds, reduce_rounds))
        centres = record[_KEY].arrays["centres"]
        if record[_KEY].arrays["is_final"]:
            break
    return _join_groups([record[_KEY]])


def map_seeds(plan: Search, split: list[str]) -> Record:
    groups = Groups.join([seed_groups(_read_block(url), plan.radius, plan.fewest) for url in split])
    return Record(_KEY, vars(groups), {"rows": int(groups.counts.sum())})


def reduce_seeds(plan: Search, records: Sequence[Record]) -> Record:
    return Record(_KEY, {"centres": choose_centres(_join_groups(records), plan)})


def map_rounds(plan: str, split: list[str]) -> Record:
    centres = deserialize(locate(plan).read_bytes(), np.ndarray)
    parts, slacks = zip(*(lloyd.condense(_read_block(url), centres) for url in split), strict=True)
    points, slack = Groups.join(parts), np.min(slacks, axis=0)
    return Record(_KEY, vars(points) | {"slack": slack}, {"points sent on": len(points)})


def reduce_rounds(plan: str, records: Sequence[Record]) -> Record:
    centres = deserialize(locate(plan).read_bytes(), np.ndarray)
    slack = np.min([record.arrays["slack"] for record in records], axis=0)
    clusters, is_final = lloyd.run_rounds(_join_groups(records), centres, slack)
    return Record(_KEY, vars(clusters) | {"is_final": np.array(is_final)})


def _read_block(url: str) -> Groups:
    return deserialize(locate(url).read_bytes(), Groups)


def _join_groups(records: Sequence[Record]) -> Groups:
    arrays = [record.arrays for record in records]
    return Groups.join([Groups(each["centres"], each["counts"], each["errors"]) for each in arrays])
