"""The `cabcast` command. Its modules import the product inside each command, so --help is quick."""

import logging
from collections import deque
from importlib import import_module

import click

from cabcast.cli.options import engine_option, store_option
from cabcast.core.errors import CabcastError

# By job, in the order that a new user needs them. Each module has the commands after its name.
_JOBS = {
    "Start": {"pipeline": "demo run"},
    "Load data": {"city": "configure", "downloads": "fetch", "sources": "ingest remove repair"},
    "See what is stored": {"contents": "status demand weather"},
    "Forecast": {"forecasting": "train forecast explain", "live": "nowcast", "reports": "report"},
    "Judge forecasts": {"forecasting": "validate", "track_record": "scores models"},
    "Plan": {"planning": "roster moves replay"},
    "Other papers' methods": {
        "screening": "drivers classify",
        "clustering": "cluster hotspots stops",
        "live": "alerts",
    },
}
_MODULES = {n: home for job in _JOBS.values() for home, own in job.items() for n in own.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in _MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, homes in _JOBS.items():
            names = " ".join(homes.values()).split()
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{n:9}", _load_command(n).get_short_help_str(80)) for n in names]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CabcastError, OSError) as error:
            raise click.ClickException(str(error)) from error


def _load_command(name: str) -> click.Command:
    return getattr(import_module(f"cabcast.cli.{_MODULES[name]}"), name)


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
