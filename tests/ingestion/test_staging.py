import cabcast
from cabcast import ReadOptions
from cabcast.engine import LocalEngine
from cabcast.ingestion.ingest import ingest_sources
from tests.support.merging import write


def test_a_wide_table_is_read_afresh_by_tasks_that_need_a_copy(tmp_path):
    store, engine = cabcast.Store(tmp_path / "store"), LocalEngine()
    engine.can_read = lambda file: str(file).startswith(str(store.root))  # as on Hadoop
    table = write(tmp_path / "wide.csv", "zone,03/04/2024,04/04/2024", "port,5,6")
    for order, first_day in (("month-first", "2024-03-04"), ("day-first", "2024-04-03")):
        ingest_sources(store, [table], engine, options=ReadOptions(date_order=order))
        demand = cabcast.demand(store)
        assert (str(demand["date"][0].date()), demand["pickups"].sum()) == (first_day, 11)
