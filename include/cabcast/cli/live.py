"""`nowcast` and `alerts`."""

import logging
import math
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.output import is_page, show_table

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

log = logging.getLogger(__name__)

_FEED = "-"
_series_options = options.stack(
    click.argument("file", required=False),
    click.option("--in-zone", metavar="ZONE", help="A zone of the store, or of a file of several."),
    options.choice(
        "--every",
        ["5min", "10min", "15min", "30min", "hour", "day"],
        help="The step of a store's series.  [default: 15min for all zones, 5min for one, and "
        "10min for alerts, if stored so finely]",
    ),
    options.reading("time", "value", "zone", "date_order", "decimal", "columns"),
    options.store_and_service,
    options.table_or_page,
)


@click.command()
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
@_series_options
def nowcast(file: str | None, test: str | None, output: Path | None, **given: Any) -> None:
    """Forecast the next hours of all zones, or the next steps of one series.

    With no FILE and no zone: every zone of the store, with 80% and 95% bands, from the newest
    complete step on. FILE has a column of times and one of values.
    """
    if file is not None or test is not None or given["in_zone"] is not None:
        _nowcast_series(file, test, output, given)
    elif is_page(output):
        raise click.UsageError("A page shows one series. Give --in-zone, or another --output.")
    else:
        show_table(cast("pd.DataFrame", cabcast.nowcast(**given)), output)


def _nowcast_series(
    file: str | None, test: str | None, output: Path | None, given: dict[str, Any]
) -> None:
    from cabcast.analytics.series.series import count_decimals
    from cabcast.analytics.svr.nowcast import Nowcast, NowcastRow

    if file == _FEED:
        raise click.UsageError("To follow a feed, give its past too: nowcast FILE --test -")
    if test == _FEED:
        _refuse_for_feed(output=output, steps=given["steps"])
    result = cast(Nowcast, cabcast.nowcast(file, test=None if test == _FEED else test, **given))
    scores = result.scores.to_string(index=False, na_rep="", float_format=_format_score)
    log.info("%s. %s:\n%s", result.title, result.description, scores)
    if test == _FEED:
        if result.nowcaster is None:
            raise click.ClickException(f"{result.series.name} is too short to follow a feed from.")
        rows = _read_feed(given)
        _stream_csv(NowcastRow._fields, (result.nowcaster.observe(*row) for row in rows))
    elif is_page(output):
        from cabcast.reporting.page import save_page
        from cabcast.reporting.series import render_nowcast

        save_page(render_nowcast(result), output)
    else:
        is_terminal = output is None and sys.stdout.isatty()
        decimals = {"forecast": count_decimals(result.series.values)} if is_terminal else {}
        show_table(result.table.round(decimals), output)


@click.command()
@click.option(
    "--holidays",
    metavar="REGION",
    help="Widen the band on the holidays of a region such as US-NY.  [default: a store's own]",
)
@options.choice(
    "--method",
    ["combined", "seasonal", "network", "forward"],
    default="combined",
    help="The seasonal baseline with the two-way network, either alone, or the forward half.",
)
@_series_options
def alerts(file: str | None, output: Path | None, **given: Any) -> None:
    """Give each row a band from earlier rows only, and alert once per episode.

    FILE has a column of times and one of values. With - for FILE, rows are read from standard
    input and each is answered at once.
    """
    from cabcast.analytics.alerts.watcher import AlertRow, Watcher
    from cabcast.reporting.page import save_page
    from cabcast.reporting.series import render_alerts, summarise_alerts

    if file == _FEED:
        _refuse_for_feed(output=output, every=given["every"], service=given["service"])
        watcher = Watcher(given["method"], given["holidays"])
        rows = _read_feed(given)
        _stream_csv(AlertRow._fields, (watcher.observe(*row) for row in rows))
        if not watcher.has_judged:
            log.warning("%s.", summarise_alerts(alerts=0, judged_rows=0))
        return
    result = cabcast.alerts(file, **given)
    verdict = summarise_alerts(len(result.episodes), result.judged_rows)
    level = logging.INFO if result.judged_rows else logging.WARNING
    log.log(level, "%s: %s.", result.title, verdict)
    if is_page(output):
        save_page(render_alerts(result.title, verdict, result.table, result.episodes), output)
    else:
        show_table(result.table, output)


def _format_score(score: float) -> str:
    return f"{score:,.0f}" if 1e4 <= abs(score) < 1e12 else f"{score:.6g}"


def _refuse_for_feed(**given: object) -> None:
    for name, value in given.items():
        if value is not None:
            raise click.UsageError(
                f"A feed is answered row by row on standard output. Leave out --{name}."
            )


def _read_feed(given: dict[str, Any]) -> "Iterator[tuple[np.datetime64, float]]":
    from cabcast.analytics.series.reading import follow_feed

    lines = click.open_file(_FEED, encoding="utf-8", errors="replace")
    return follow_feed(lines, given["options"], given["in_zone"])


def _stream_csv(columns: Iterable[str], rows: Iterable[tuple[Any, ...]]) -> None:
    header = ",".join(columns) + "\n"
    for time, *numbers in rows:
        clock = "" if str(time) == "NaT" else str(time).replace("T", " ")
        cells = ("" if math.isnan(number) else str(number).removesuffix(".0") for number in numbers)
        click.echo(header + ",".join([clock, *cells]))
        header = ""
    click.echo(header, nl=False)
