"""The `cabcast` command. It calls the public functions, which load on use, so --help is quick."""

import logging
from collections import deque

import click

from cabcast.cli import analytics, data, forecasting, live, options, pipeline, planning
from cabcast.core.errors import CabcastError
from cabcast.core.wording import Dialect, speaking

# The sections of --help, in the order that a new user needs them.
_SECTIONS = {
    "Start": [pipeline.demo, pipeline.run],
    "Load data": [data.configure, data.fetch, data.ingest, data.remove, data.repair],
    "See what is stored": [data.status, data.demand, data.weather],
    "Forecast": [
        forecasting.train,
        forecasting.forecast,
        forecasting.explain,
        live.nowcast,
        forecasting.report,
    ],
    "Judge forecasts": [forecasting.validate, forecasting.scores, forecasting.models],
    "Plan": [planning.roster, planning.moves, planning.replay],
    "Other papers' methods": [
        analytics.drivers,
        analytics.classify,
        analytics.cluster,
        analytics.hotspots,
        analytics.stops,
        live.alerts,
    ],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(80)) for c in commands])

    def invoke(self, ctx: click.Context) -> object:
        try:
            with speaking(Dialect):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CabcastError, OSError) as error:
            raise click.ClickException(str(error)) from error


class _StandardError(logging.Handler):
    """Prints each message once, though a command may log it several times."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: deque[str] = deque(maxlen=100)  # A live feed runs for months.

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._printed:
            self._printed.append(message)
            prefix = "Warning: " if record.levelno >= logging.WARNING else ""
            click.echo(prefix + message, err=True)


@click.group(
    cls=_Commands,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="cabcast")
@options.store
@options.engine
def main(store: str | None, engine: str | None) -> None:
    """Forecast taxi demand per zone. Try `cabcast demo` first."""
    log = logging.getLogger("cabcast")
    log.setLevel(logging.INFO)
    log.handlers = [_StandardError()]
