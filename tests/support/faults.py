"""Faults that a store must survive, on whichever file system it lies."""

import itertools
import multiprocessing
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import cabcast
from cabcast.filesystem import locate
from tests.support.logs import between, count_trips, read_counts, save, simulate_log

LOG = simulate_log("2024-01-01", "2024-04-20", per_day=60)
EARLY = between(LOG, "2024-01-01", "2024-03-10")
LATE = between(LOG, "2024-02-15", "2024-04-20")

# Forking a server that has done the imports starts a command in milliseconds, so that the
# random moments fall in its work and not in Python's start-up.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "cabcast.api.sources", "cabcast.api.training"])


def copy_store(source, target):
    locate(target).remove()
    for entry in locate(source).children():
        if entry.is_folder():
            copy_store(entry, locate(target) / entry.name)
        elif entry.name != "write.lock":
            entry.copy_to(locate(target) / entry.name)


def read_demand(url):
    """The stored counts, from both the facts and the daily table that is derived from them."""
    return tuple(read_counts(cabcast.demand(url, every=every)) for every in ("5min", "day"))


def expect_demand(log):
    return count_trips(log), count_trips(log, step="D")


def ingest(url, *paths):
    cabcast.ingest(url, *paths, engine="local")


def die_before_rename(renames):
    """Dies, with no clean-up, just before it would rename one more local file than `renames`."""
    done, rename = itertools.count(), os.replace
    os.replace = lambda *names: os._exit(9) if next(done) == renames else rename(*names)


def ingest_and_die(url, path, renames):
    die_before_rename(renames)
    ingest(url, path)


def remove_and_die(url, renames):
    die_before_rename(renames)
    cabcast.remove(url, "export.csv", load="last")


def train(url):
    cabcast.train(url, workers=2, rounds=2, engine="local")


def read_forecast(url):
    has_model = cabcast.status(url).services[0].model is not None
    return cabcast.forecast(url, days=2).to_dict("list") if has_model else None


def kill_at_random_moments(template, url, command, arguments, observe, moments, seed=0):
    """Kill `command(url, *arguments)` on copies of the store `template`.

    Each time the store must show the old state or the new, and a second run the new.
    Returns how many kills left the old.
    """

    def start():
        copy_store(template, url)
        process = PROCESSES.Process(target=command, args=(str(url), *arguments))
        process.start()
        return process, time.monotonic()

    old = observe(template)
    start()[0].join()  # Waits for the fork server.
    process, started = start()
    process.join()
    seconds, new = time.monotonic() - started, observe(url)
    assert process.exitcode == 0
    assert new != old

    chance, left_old = random.Random(seed), 0
    for _ in range(moments):
        process, _ = start()
        time.sleep(chance.uniform(0, seconds))
        process.kill()
        process.join()
        state = observe(url)
        assert state in (old, new)
        left_old += state == old
        command(str(url), *arguments)
        assert observe(url) == new
    return left_old


def check_killed_ingest(home, folder, moments):
    """`home` is an empty place for stores, and `folder` a local one for files."""
    template, export = locate(home) / "template", folder / "export.csv"
    ingest(template, save(EARLY, export))
    save(LATE, export)
    url = locate(home) / "store"
    assert kill_at_random_moments(template, url, ingest, [export], read_demand, moments) > 0
    assert read_demand(url) == expect_demand(LOG)
    assert not (url / "pending").exists()


def check_writers_at_once(url, folder, writers=4):
    weeks = list(LOG.groupby(LOG["pickup_time"].dt.isocalendar().week))[:writers]
    files = [save(week, folder / f"week-{number}.csv") for number, week in weeks]
    processes = [PROCESSES.Process(target=ingest, args=(str(url), file)) for file in files]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * writers
    assert read_demand(url) == expect_demand(LOG.loc[[row for _, w in weeks for row in w.index]])


def check_reader_during_writes(url, folder, editions=6):
    """Each edition moves every trip to a zone of its own, so any mix of two would show."""

    def publish(number):
        edition = save(LOG.assign(zone=f"edition {number}"), folder / "export.csv")
        cabcast.ingest(url, edition, replace=True, engine="local")

    publish(0)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [publish(number) for number in range(1, editions)])
        while not writing.done():
            demand = cabcast.demand(url, every="hour")
            assert demand["zone"].nunique() == 1
            assert demand["pickups"].sum() == len(LOG)
        writing.result()
