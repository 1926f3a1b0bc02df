"""K-means as jobs: one that seeds, then as few as Lloyd's rounds need.

The distinct points are sorted and dealt into blocks, whose number depends on the data alone. A
split is a run of blocks, so neither the rows' order nor the number of splits changes any sum.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from cabcast.analytics.clustering.lloyd import (
    MAX_ROUNDS,
    Digest,
    Groups,
    count_distinct,
    digest_points,
    find_nearest,
    run_rounds,
)
from cabcast.analytics.clustering.seeding import (
    SAMPLE_POINTS,
    Search,
    choose_centres,
    gather_groups,
)
from cabcast.core.errors import CabcastError
from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.core.wording import option
from cabcast.engine import Engine, Job, Record
from cabcast.filesystem import locate

log = logging.getLogger(__name__)

MAX_CLUSTERS = 500
_USUAL_BLOCKS = 8
_MOST_BLOCK_POINTS = 250_000
_KEY = "clusters"


@dataclass(frozen=True)
class Clustering:
    """Clusters, largest first, and the index of each row's own."""

    clusters: Groups
    labels: np.ndarray


@dataclass(frozen=True)
class Blocks:
    """A split: the URLs of some blocks of points."""

    files: list[str]


@dataclass(frozen=True)
class Rounds:
    """A plan: the centres to go on from, and how many rounds are left."""

    centres_file: str
    limit: int


def find_clusters(rows: np.ndarray, search: Search, engine: Engine) -> Clustering:
    """Cluster the rows of a finite matrix by their Euclidean distances."""
    points, places = count_distinct(rows)
    with stage_blocks(points, engine) as splits:
        job = Job("k-means seeding", search, splits, map_seeds, reduce_seeds)
        clusters = refine_centres(engine.run(job)[_KEY].arrays["centres"], splits, engine)
    clusters = clusters[np.lexsort((clusters.centres[:, 0], -clusters.counts))].drop_empty()
    if len(clusters) < search.fewest == search.most:
        log.warning("The rows fill only %d of the %d clusters", len(clusters), search.most)
    return Clustering(clusters, find_nearest(points.centres, clusters.centres)[places])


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


@contextmanager
def stage_blocks(points: Groups, engine: Engine) -> Iterator[list[Blocks]]:
    """Put the points where tasks can read them, for as long as the block runs."""
    count = max(
        min(_USUAL_BLOCKS, len(points) // SAMPLE_POINTS),
        math.ceil(len(points) / _MOST_BLOCK_POINTS),
    )
    with engine.scratch() as folder:
        files = [folder / f"block-{index}.msgpack" for index in range(count)]
        for index, file in enumerate(files):
            file.write_bytes(serialize(_to_arrays(points[index::count])))
        tasks = min(count, max(2, math.ceil(points.centres.nbytes / engine.split_bytes)))
        runs = np.array_split(np.arange(count), tasks)
        yield [Blocks([str(files[index]) for index in run]) for run in runs]


def refine_centres(centres: np.ndarray, splits: Sequence[Blocks], engine: Engine) -> Groups:
    """Run Lloyd's rounds from `centres` until they settle."""
    rounds = 0
    while True:
        file = locate(splits[0].files[0]).parent / f"centres-{rounds}.msgpack"
        file.write_bytes(serialize({"centres": centres}))
        plan = Rounds(str(file), MAX_ROUNDS - rounds)
        job = Job("k-means rounds", plan, splits, map_rounds, reduce_rounds)
        arrays = engine.run(job)[_KEY].arrays
        centres, rounds = arrays["centres"], rounds + int(arrays["rounds"])
        if arrays["settled"] or rounds == MAX_ROUNDS:
            return _to_groups(arrays)


def map_seeds(plan: Search, split: Blocks) -> Record:
    blocks = map(_read_block, split.files)
    groups = Groups.join([gather_groups(block, plan.radius, plan.fewest) for block in blocks])
    return Record(_KEY, _to_arrays(groups), {"rows": int(groups.counts.sum())})


def reduce_seeds(plan: Search, records: Sequence[Record]) -> Record:
    groups = Groups.join([_to_groups(record.arrays) for record in records])
    return Record(_KEY, {"centres": choose_centres(groups, plan)})


def map_rounds(plan: Rounds, split: Blocks) -> Record:
    centres = _read_arrays(plan.centres_file)["centres"]
    digest = Digest.join([digest_points(_read_block(file), centres) for file in split.files])
    arrays = _to_arrays(digest.border, "border_") | _to_arrays(digest.inner, "inner_")
    return Record(_KEY, arrays | {"slack": digest.slack}, {"border points": len(digest.border)})


def reduce_rounds(plan: Rounds, records: Sequence[Record]) -> Record:
    digests = [
        Digest(_to_groups(arrays, "border_"), _to_groups(arrays, "inner_"), arrays["slack"])
        for arrays in (record.arrays for record in records)
    ]
    centres = _read_arrays(plan.centres_file)["centres"]
    clusters, rounds, settled = run_rounds(Digest.join(digests), centres, plan.limit)
    progress = {"rounds": np.array(rounds), "settled": np.array(settled)}
    return Record(_KEY, _to_arrays(clusters) | progress)


def _read_arrays(url: str) -> Arrays:
    return deserialize(locate(url).read_bytes(), Arrays)


def _read_block(url: str) -> Groups:
    return _to_groups(_read_arrays(url))


def _to_arrays(groups: Groups, prefix: str = "") -> Arrays:
    return {prefix + name: array for name, array in vars(groups).items()}


def _to_groups(arrays: Arrays, prefix: str = "") -> Groups:
    return Groups(*(arrays[prefix + name] for name in ("centres", "counts", "errors")))
