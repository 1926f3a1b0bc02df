"""Where the `cabcast` process starts."""

import gc


def run() -> None:
    # Imports make many objects and no garbage: searching them would take a fifth of a short run.
    gc.set_threshold(100_000)
    from cabcast.cli import main

    try:
        main(prog_name="cabcast")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
