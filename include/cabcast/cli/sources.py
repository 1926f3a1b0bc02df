"""`cabcast ingest`, `remove` and `repair`."""

from typing import Any

import click

from cabcast.cli.options import engine_option, service_option, store_option
from cabcast.cli.reading import reading_options


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--service", metavar="NAME", help="Whose trips these are.  [default: TLC's name, or fleet]"
)
@click.option("--add", is_flag=True, help="Add to a source that covers the same days.")
@click.option("--replace", is_flag=True, help="Replace what is stored for the same days.")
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
@service_option
@store_option
def remove(source: str, service: str | None, store: str | None) -> None:
    """Take a source out again.

    SOURCE is its name in `cabcast status`, or the path or name of its file.
    """
    from cabcast.api import sources

    sources.remove(store, source, service=service)


@click.command()
@store_option
def repair(store: str | None) -> None:
    """Check every stored file, and rebuild or give up the damaged."""
    from cabcast.api import sources

    click.echo("\n".join(sources.repair(store)) or "Every stored file is whole.")
