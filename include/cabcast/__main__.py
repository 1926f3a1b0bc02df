"""Where the `cabcast` process starts."""

import ctypes
import gc
import os

_M_ARENA_MAX = -8  # see mallopt(3)


def run() -> None:
    # Imports make many objects and no garbage: searching them would take a fifth of a short run.
    gc.set_threshold(100_000)
    # One pool for Arrow and every thread, so that what one step frees the next can use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
    # The jobs bring their own threads, and OpenBLAS's idle ones spin while the imports run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cabcast.cli import main

    try:
        main(prog_name="cabcast")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
