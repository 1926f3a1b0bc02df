"""Where the `cabcast` process starts."""

import gc
import os


def run() -> None:
    # Imports make many objects and no garbage: searching them would take a fifth of a short run.
    gc.set_threshold(100_000)
    # Arrow's allocator would reserve a gigabyte at once, which counts against `ulimit -v`.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "128MiB")
    # The jobs bring their own threads, and OpenBLAS's idle ones spin while the imports run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cabcast.cli import main

    try:
        main(prog_name="cabcast")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
