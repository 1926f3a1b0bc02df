"""Tables on their way out: to a terminal, a pipe or a file."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_TERMINAL_ROWS = 2_000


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
