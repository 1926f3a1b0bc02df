"""Where the `cabcast` process starts."""

import ctypes
import gc
import os

# For mallopt(3): one arena for all threads, which keeps what is freed, in blocks of up to 32 MB.
_MALLOC_OPTIONS = {-8: 1, -1: 512 << 20, -3: 32 << 20}  # ARENA_MAX, TRIM_ and MMAP_THRESHOLD


def run() -> None:
    # Imports make many objects and no garbage: searching them would take a fifth of a short run.
    gc.set_threshold(100_000)
    # One pool for Arrow and every thread, so that what one step frees the next can use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)
    # The jobs bring their own threads, and OpenBLAS's idle ones spin while the imports run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cabcast.cli import main

    try:
        main(prog_name="cabcast")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
