"""The Pydoop entry point. YARN runs it once for each map or reduce task, of any job.

A link makes it the module cabcast.engine.hadoop.task, so the wheel ships it.
"""

import os
import re
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from urllib.parse import unquote

import msgspec
from pydoop.mapreduce import api, pipes

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.serialization import deserialize, serialize
from cabcast.engine.hadoop import messages
from cabcast.engine.hadoop.messages import Envelope, Failure
from cabcast.engine.hadoop.placement import read_split_numbers
from cabcast.engine.job import Job, Record, keep_freed_memory
from cabcast.filesystem import Location, locate

_REPORT_SECONDS = 1.0
_LEAST_BUSY_SHARE = 0.01


class SplitNumbers(api.RecordReader):
    """The splits that were dealt to this task."""

    def __init__(self, context: api.Context) -> None:
        super().__init__(context)
        self.numbers = read_split_numbers(context.get_input_split(raw=True))
        self.done = 0

    def next(self) -> tuple[int, None]:
        if self.done == len(self.numbers):
            raise StopIteration
        self.done += 1
        return self.numbers[self.done - 1], None

    def get_progress(self) -> float:
        return self.done / len(self.numbers)


class ResultFiles(api.RecordWriter):
    """Publishes each result whole, under a name that a second attempt gives it too."""

    def emit(self, name: str, content: bytes) -> None:
        (_find_folder(self.context) / messages.RESULTS / name).write_bytes(content)


# All the work is done in map() and reduce(): Pydoop swallows an exception in close().
class Mapper(api.Mapper):
    def map(self, context: api.Context) -> None:
        with _reporting_failure(context):
            job, counters = _load_job(_find_folder(context)), Counter[str]()
            record = _work(context, lambda: job.map(job.plan, job.splits[context.key]))
            for name, count in record.tally.items():
                # A name that Hadoop neither shortens nor prints ambiguously.
                counters[re.sub(r"[^A-Za-z0-9]+", "_", name)[:60]] += count
            for name, count in counters.items():
                context.increment_counter(context.get_counter(messages.COUNTER_GROUP, name), count)
            envelope = Envelope(record.key, record, [context.key], dict(counters))
            context.emit(msgspec.json.encode(record.key), serialize(envelope))


class Reducer(api.Reducer):
    def reduce(self, context: api.Context) -> None:
        with _reporting_failure(context):
            job = _load_job(_find_folder(context))
            inputs = [deserialize(value, Envelope) for value in context.values]
            inputs.sort(key=lambda envelope: envelope.splits)
            record = _work(context, lambda: job.reduce(job.plan, [each.record for each in inputs]))
            splits = [number for each in inputs for number in each.splits]
            counters = sum((Counter(each.counters) for each in inputs), Counter[str]())
            result = Envelope(inputs[0].shuffle_key, record, splits, dict(counters))
            context.emit(str(splits[0]), serialize(result))


def _find_folder(context: api.Context) -> Location:
    return locate(unquote(context.job_conf[messages.FOLDER_SETTING]))


@cache
def _load_job(folder: Location) -> Job:
    return messages.decode_job((folder / messages.JOB_SPEC).read_bytes())


def _work(context: api.Context, step: Callable[[], Record]) -> Record:
    """Run the step, reporting progress while it uses the CPU. Hadoop times a silent task out."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(step)
        while True:
            before = time.process_time()
            if wait([future], _REPORT_SECONDS).done:
                record = future.result()  # Its tally may hold numpy's integers.
                return replace(record, tally={name: int(n) for name, n in record.tally.items()})
            if time.process_time() - before > _LEAST_BUSY_SHARE * _REPORT_SECONDS:
                context.progress()


@contextmanager
def _reporting_failure(context: api.Context) -> Iterator[None]:
    """Leave the cause where the driver finds it: a task's own log stays on its node."""
    try:
        yield
    except Exception as error:
        is_mistake = isinstance(error, CabcastError) and not isinstance(error, OutageError)
        failure = Failure(str(error) if is_mistake else traceback.format_exc(), is_mistake)
        traceback.print_exc()
        try:
            attempt = context.job_conf["mapreduce.task.attempt.id"]
            file = _find_folder(context) / messages.FAILURES / attempt
            file.write_bytes(msgspec.json.encode(failure))
        finally:
            # Not by raising: Pydoop would take a StopIteration for the end of its input.
            os._exit(1)


if __name__ == "__main__":
    keep_freed_memory()
    factory = pipes.Factory(
        Mapper, Reducer, record_reader_class=SplitNumbers, record_writer_class=ResultFiles
    )
    pipes.run_task(factory, private_encoding=False, auto_serialize=False)
