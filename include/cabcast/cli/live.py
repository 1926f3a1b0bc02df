"""`nowcast` and `alerts`."""

import logging
import math
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from cabcast.cli.options import TABLE_SUFFIXES, output_option, service_option, store_option
from cabcast.cli.output import show_table
from cabcast.cli.reading import reading_options
from cabcast.tables.options import ReadOptions

if TYPE_CHECKING:
    import numpy as np

log = logging.getLogger(__name__)

_FEED = "-"
_file_argument = click.argument("file", required=False)
_zone_option = click.option(
    "--in-zone", metavar="ZONE", help="A zone of the store, or of a file that holds several."
)
_every_option = click.option(
    "--every",
    type=click.Choice(["5min", "10min", "15min", "30min", "hour", "day"], case_sensitive=False),
    help="The step of a store's series.  [default: 15min for all zones, 5min for one, and 10min "
    "for alerts, if stored so finely]",
)
_series_options = reading_options("time", "value", "zone", "date_order", "decimal", "columns")
_output_option = output_option(*TABLE_SUFFIXES, ".html")


@click.command()
@_file_argument
@_zone_option
@click.option(
    "--test",
    metavar="FILE",
    help="Forecast each row of this file one step ahead; - follows standard input.",
)
@click.option(
    "--steps",
    type=int,
    help="How many steps to forecast.  [default: four hours' for all zones, else half an hour's]",
)
@_every_option
@_series_options
@service_option
@store_option
@_output_option
def nowcast(file: str | None, test: str | None, output: Path | None, **given: Any) -> None:
    """Forecast the next hours of all zones, or the next steps of one series.

    With no FILE and no zone: every zone of the store, with 80% and 95% bands, from the newest
    complete step on. FILE has a column of times and one of values.
    """
    if file is None and test is None and given["in_zone"] is None:
        _nowcast_all_zones(output, given)
    else:
        _nowcast_series(file, test, output, given)


def _nowcast_all_zones(output: Path | None, given: dict[str, Any]) -> None:
    from cabcast.api.intraday import nowcast_zones

    if output and _is_page(output):
        raise click.UsageError("A page shows one series. Give --in-zone, or another --output.")
    options = {name: given[name] for name in ("store", "service", "every", "steps")}
    show_table(nowcast_zones(**options), output)


def _nowcast_series(
    file: str | None, test: str | None, output: Path | None, given: dict[str, Any]
) -> None:
    from cabcast.analytics.series.series import count_decimals
    from cabcast.analytics.svr.nowcast import Nowcast, NowcastRow
    from cabcast.api import live

    if file == _FEED:
        raise click.UsageError("To follow a feed, give its past too: nowcast FILE --test -")
    if test == _FEED:
        _refuse_for_feed(output=output, steps=given["steps"])
    result = cast(Nowcast, live.nowcast(file, test=None if test == _FEED else test, **given))
    scores = result.scores.to_string(index=False, na_rep="", float_format=_format_score)
    log.info("%s. %s:\n%s", result.title, result.description, scores)
    if test == _FEED:
        if result.nowcaster is None:
            raise click.ClickException(f"{result.series.name} is too short to follow a feed from.")
        rows = _read_feed(given["options"], given["in_zone"])
        _answer_at_once(NowcastRow._fields, (result.nowcaster.observe(*row) for row in rows))
    elif output and _is_page(output):
        from cabcast.reporting.series import render_nowcast

        _write_page(render_nowcast(result), output)
    else:
        is_for_a_person = output is None and sys.stdout.isatty()
        decimals = {"forecast": count_decimals(result.series.values)} if is_for_a_person else {}
        show_table(result.table.round(decimals), output)


@click.command()
@_file_argument
@_zone_option
@click.option(
    "--holidays",
    metavar="REGION",
    help="Widen the band on the holidays of a region such as US-NY.  [default: a store's own]",
)
@click.option(
    "--method",
    type=click.Choice(["combined", "seasonal", "network", "forward"], case_sensitive=False),
    default="combined",
    show_default=True,
    help="The seasonal baseline with the two-way network, either alone, or the forward half.",
)
@_every_option
@_series_options
@service_option
@store_option
@_output_option
def alerts(file: str | None, output: Path | None, **given: Any) -> None:
    """Give each row a band from earlier rows only, and alert once per episode.

    FILE has a column of times and one of values. With - for FILE, rows are read from standard
    input and each is answered at once.
    """
    from cabcast.analytics.alerts.watcher import AlertRow, Watcher
    from cabcast.api import live
    from cabcast.reporting.series import render_alerts, say_verdict

    if file == _FEED:
        _refuse_for_feed(output=output, every=given["every"], service=given["service"])
        watcher = Watcher(given["method"], given["holidays"])
        rows = _read_feed(given["options"], given["in_zone"])
        _answer_at_once(AlertRow._fields, (watcher.observe(*row) for row in rows))
        if not watcher.has_judged:
            log.warning("%s.", say_verdict(alerts=0, judged_rows=0))
        return
    result = live.alerts(file, **given)
    verdict = say_verdict(len(result.episodes), result.judged_rows)
    level = logging.INFO if result.judged_rows else logging.WARNING
    log.log(level, "%s: %s.", result.title, verdict)
    if output and _is_page(output):
        _write_page(render_alerts(result.title, verdict, result.table, result.episodes), output)
    else:
        show_table(result.table, output)


def _format_score(score: float) -> str:
    return f"{score:,.0f}" if 1e4 <= abs(score) < 1e12 else f"{score:.6g}"


def _refuse_for_feed(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise click.UsageError(
                f"A feed is answered row by row on standard output. Leave out --{name}."
            )


def _read_feed(options: ReadOptions, zone: str | None) -> "Iterator[tuple[np.datetime64, float]]":
    from cabcast.analytics.series.reading import follow_feed

    return follow_feed(click.open_file(_FEED, encoding="utf-8", errors="replace"), options, zone)


def _answer_at_once(columns: Iterable[str], rows: Iterable[tuple[Any, ...]]) -> None:
    header = ",".join(columns) + "\n"
    for time, *numbers in rows:
        clock = "" if str(time) == "NaT" else str(time).replace("T", " ")
        cells = ("" if math.isnan(number) else str(number).removesuffix(".0") for number in numbers)
        click.echo(header + ",".join([clock, *cells]))
        header = ""
    click.echo(header, nl=False)


def _is_page(output: Path) -> bool:
    return output.suffix.lower() == ".html"


def _write_page(page: str, output: Path) -> None:
    from cabcast.filesystem import locate

    locate(output).write_bytes(page.encode())
    log.info("Wrote %s", output)
