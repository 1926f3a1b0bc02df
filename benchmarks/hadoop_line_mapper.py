"""The classic Pydoop job that benchmarks.hadoop_merge is measured against.

It counts TLC's yellow trips by five minutes and zone, a line at a time, with a combiner.
"""

from pydoop.mapreduce import api, pipes

TIME, ZONE, TOTAL = 1, 7, 16


class Mapper(api.Mapper):
    def __init__(self, context):
        super().__init__(context)
        self.month = context.job_conf["trips.month"]

    def map(self, context):
        fields = context.value.split(",")
        time, zone = fields[TIME], fields[ZONE]
        if time.startswith(self.month) and 1 <= int(zone) <= 263 and float(fields[TOTAL]) >= 0:
            context.emit(f"{time[:15]}{'0' if time[15] < '5' else '5'}\t{zone}", 1)


class Reducer(api.Reducer):
    def reduce(self, context):
        context.emit(context.key, sum(context.values))


if __name__ == "__main__":
    pipes.run_task(pipes.Factory(Mapper, Reducer, combiner_class=Reducer), raw_keys=True)
