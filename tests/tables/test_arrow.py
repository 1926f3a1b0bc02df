import threading

import pyarrow as pa

from cabcast.tables.parquet import pack_table, unpack_table


def test_arrows_threads_never_free_pythons_memory():
    """One that does so while Python exits aborts the process."""
    threads = []

    class Watched(bytes):
        def __del__(self):
            threads.append(threading.current_thread())

    content = pack_table({name: pa.array(["a", "b"]) for name in "abcde"})
    for _ in range(200):
        assert unpack_table(Watched(content)).num_rows == 2
    assert threads == [threading.current_thread()] * 200
