"""The classic Pydoop job that benchmarks.hadoop_merge is measured against.

It sums TLC's yellow trips, their seconds and their totals by five minutes and zone, a line at a
time, with a combiner. It is spared the drop-offs and the routes, which the merge sums too.
"""

from datetime import datetime

from pydoop.mapreduce import api, pipes

PICKUP, DROPOFF, ZONE, TOTAL = 1, 2, 7, 16
LONGEST_TRIP_SECONDS = 3 * 3600
read_time = datetime.fromisoformat


class Mapper(api.Mapper):
    def __init__(self, context):
        super().__init__(context)
        self.month = context.job_conf["trips.month"]

    def map(self, context):
        fields = context.value.split(",")
        time, zone = fields[PICKUP], fields[ZONE]
        if time.startswith(self.month) and 1 <= int(zone) <= 263:
            total = float(fields[TOTAL])
            if total >= 0:
                seconds = (read_time(fields[DROPOFF]) - read_time(time)).total_seconds()
                context.emit(
                    f"{time[:15]}{'0' if time[15] < '5' else '5'}\t{zone}",
                    (1, seconds if 0 <= seconds <= LONGEST_TRIP_SECONDS else 0, total),
                )


class Combiner(api.Reducer):
    def reduce(self, context):
        context.emit(context.key, tuple(map(sum, zip(*context.values, strict=True))))


class Reducer(api.Reducer):
    def reduce(self, context):
        pickups, seconds, total = map(sum, zip(*context.values, strict=True))
        context.emit(context.key, f"{pickups}\t{seconds:.0f}\t{total * 1000:.0f}")


if __name__ == "__main__":
    pipes.run_task(pipes.Factory(Mapper, Reducer, combiner_class=Combiner), raw_keys=True)
