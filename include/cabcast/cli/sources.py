"""`cabcast ingest`, `remove` and `repair`."""

from typing import Any

import click

from cabcast.cli.options import engine_option, service_option, store_option
from cabcast.cli.reading import Callback, reading_options


def overlap_options(command: Callback) -> Callback:
    add = "The rows are other trips than the stored ones: a second depot."
    replace = "The file restates its span: the stored trips that it lacks are withdrawn."
    command = click.option("--replace", is_flag=True, help=replace)(command)
    return click.option("--add", is_flag=True, help=add)(command)


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--service", metavar="NAME", help="Whose trips these are.  [default: TLC's name, or fleet]"
)
@overlap_options
@reading_options()
@store_option
@engine_option
def ingest(paths: tuple[str, ...], store: str | None, **options: Any) -> None:
    """Load trips, counts, weather, events and zones.

    PATHS are files or folders, told apart by their columns. If any is refused, none is stored.
    """
    from cabcast.api import sources

    sources.ingest(store, *paths, **options)


@click.command()
@click.argument("source")
@click.option(
    "--load", metavar="NUMBER|last|all", help="Which of its loads, where the source has several."
)
@service_option
@store_option
def remove(source: str, load: str | None, service: str | None, store: str | None) -> None:
    """Take a source out again.

    SOURCE is its name in `cabcast status`, or the path or name of its file.
    """
    from cabcast.api import sources

    sources.remove(store, source, service=service, load=load and load.lower())


@click.command()
@store_option
def repair(store: str | None) -> None:
    """Check every stored file, and rebuild or give up the damaged."""
    from cabcast.api import sources

    click.echo("\n".join(sources.repair(store)) or "Every stored file is whole.")
