"""Tables on their way out: to a terminal, a pipe or a file."""

import logging
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import click

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_TERMINAL_ROWS = 2_000
_SCORE_PREFIXES = {
    "cabcast": "",
    "  with normal weather": "normals_",
    "the other forecast": "other_",
    "seasonal naive": "naive_",
    "the four-week median": "median_",
    "the day-ahead forecast": "day_ahead_",
    "the last value": "last_value_",
}


def is_page(output: Path | None) -> TypeGuard[Path]:
    return output is not None and output.suffix.lower() == ".html"


def show_table(table: "pd.DataFrame | Iterable[pd.DataFrame]", output: Path | None = None) -> None:
    """Give the user a table, which may come in pieces if it is too large to hold."""
    import pandas as pd

    from cabcast.tables.export import write_csv, write_table

    pieces = iter([table] if isinstance(table, pd.DataFrame) else table)
    if output:
        write_table(pieces, output)
        log.info("Wrote %s", output)
    elif sys.stdout.isatty():
        _lay_out(pieces)
    else:
        sys.stdout.flush()
        write_csv(pieces, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _lay_out(pieces: "Iterator[pd.DataFrame]") -> None:
    import pandas as pd

    shown: list[pd.DataFrame] = []
    for piece in pieces:
        shown.append(piece)
        if sum(map(len, shown)) > _TERMINAL_ROWS:
            break
    table = pd.concat(shown)
    if table.empty:
        click.echo("  ".join([*map(str, table.columns), "(no rows)"]))
        return
    head = table.head(_TERMINAL_ROWS)
    formats = {str(name): _choose_format(head[name]) for name in head.select_dtypes("float")}
    click.echo(head.to_string(index=False, na_rep="", formatters=formats))
    if len(table) > _TERMINAL_ROWS:
        log.info("Only the first %s rows are shown. For all, use --output or a pipe.", len(head))


def _choose_format(numbers: "pd.Series") -> Callable[[object], str]:
    """The fewest decimals, up to four, that show the whole column."""
    known = numbers.dropna()
    decimals = next((n for n in range(4) if known.round(n).equals(known.round(4))), 4)
    return f"{{:,.{decimals}f}}".format


def show_scores(scores: "pd.DataFrame") -> None:
    if sys.stdout.isatty():
        click.echo(lay_out_scores(scores))
    else:
        show_table(scores.round(3))


def lay_out_scores(scores: "pd.DataFrame") -> str:
    """A row for each horizon or lead and each forecaster, narrow enough for a terminal."""
    key, busy_zones = scores.columns[0], scores["mape_zones"].max()
    prefixes = {
        name: prefix for name, prefix in _SCORE_PREFIXES.items() if f"{prefix}mae" in scores
    }
    measures = ["wape", "mape", "accuracy", "bias", "cover80", "cover95"]
    lines = [[key, "", "MAE", "WAPE", "MAPE", "accuracy", "bias", "in 80%", "in 95%"]]
    for row in scores.to_dict("records"):
        for name, prefix in prefixes.items():
            shares = [row.get(f"{prefix}{measure}_pct", math.nan) for measure in measures]
            cells = ["" if math.isnan(share) else f"{share:.1f}%" for share in shares]
            lines.append(["" if prefix else row[key], name, f"{row[f'{prefix}mae']:,.2f}", *cells])
    layout = "{:<8}{:<22}" + "{:>9}" * 7
    table = "\n".join(layout.format(*line).rstrip() for line in lines)
    return f"{table}\nMAPE, accuracy and the bands are over the {busy_zones} busy zones."
