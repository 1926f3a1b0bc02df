"""The store: one city's demand, weather, models and reports, in a local folder or on HDFS."""

from cabcast.store.store import Store, StoreLike, open_store

__all__ = ["Store", "StoreLike", "open_store"]
