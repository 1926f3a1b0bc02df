"""The `cabcast` command. Its modules import the product inside each command, so --help is quick."""

import logging
from collections import deque
from importlib import import_module

import click

from cabcast.cli.options import engine_option, store_option
from cabcast.core.errors import CabcastError

# In the order that a new user needs them.
_MODULES = {
    "demo": "pipeline",
    "run": "pipeline",
    "configure": "city",
    "fetch": "downloads",
    "ingest": "sources",
    "remove": "sources",
    "repair": "sources",
    "status": "contents",
    "demand": "contents",
    "weather": "contents",
    "train": "forecasting",
    "models": "track_record",
    "validate": "forecasting",
    "forecast": "forecasting",
    "scores": "track_record",
    "roster": "planning",
    "moves": "planning",
    "replay": "planning",
    "report": "reports",
    "drivers": "screening",
    "classify": "screening",
    "cluster": "clustering",
    "hotspots": "clustering",
    "stops": "clustering",
    "nowcast": "live",
    "alerts": "live",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return getattr(import_module(f"cabcast.cli.{_MODULES[cmd_name]}"), cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CabcastError, OSError) as error:
            raise click.ClickException(str(error)) from error


class _StandardError(logging.Handler):
    """Says each thing once, though a command may come upon it several times."""

    def __init__(self) -> None:
        super().__init__()
        self._said: deque[str] = deque(maxlen=100)  # A live feed runs for months.

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() in self._said:
            return
        self._said.append(record.getMessage())
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cabcast")
@store_option
@engine_option
def main(store: str | None, engine: str | None) -> None:
    """Forecast taxi demand per zone. Try `cabcast demo` first."""
    log = logging.getLogger("cabcast")
    log.setLevel(logging.INFO)
    log.handlers = [_StandardError()]
