"""Advice for a file whose rows lack times or places, or repeat them."""

import re
from itertools import combinations

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, may_be_repeated_hours
from cabcast.core.wording import command, option
from cabcast.ingestion.merge.file_plan import (
    holds_clocks,
    holds_dates,
    holds_routes,
    read_first_rows,
)
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.tables import roles
from cabcast.tables.arrow import factorize
from cabcast.tables.batches import read_batches
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import DEFAULT_CELLS, NO_COLUMN, POINT, name_column

_CLOCK_ALONE = re.compile(r"(?i)\s*\d\d?(:\d\d){1,2}([.,]\d+)?\s*([ap]m)?")
_PERIOD = re.compile(r"(?i)\d{4}([-/ ]?[wqm]?\d\d?)?|(\d\d?|q\d|[a-z]{3,9})[-/. ]+(\d\d){1,2}")
_SAMPLE_ROWS = 1_000_000
_MAX_KEYS_TRIED = 12
_REPEATS_LEFT = 0.01  # the share that the right keys may leave, as at a clock change
_MIN_HOURS = 6  # Fewer small numbers are more likely zones.


def advise_on_times(source: SourcePlan, example: str) -> str:
    file = source.files[0]
    time, clock = file.roles.time, file.roles.clock
    if clock:
        return (
            f"Columns {time!r} and {clock!r} have {example!r}, which is no date and time. Name "
            f"others with {name_column('date')} and {name_column('clock')}, or use "
            f"{name_column('clock', NO_COLUMN)} for the dates alone."
        )
    found = f"Column {time!r} has {example!r}"
    if _CLOCK_ALONE.fullmatch(example):
        sample = read_first_rows(file.layout, file.layout.columns)
        if dates := [name for name, cells in sample.items() if holds_dates(cells)]:
            return f"{found}, with no date. Name the dates, as in {name_column('date', dates[0])}."
        return (
            f"{found}: the times have lost their dates, as they do when a spreadsheet saves what "
            "it shows. Export them again in full."
        )
    if _PERIOD.fullmatch(example):
        return f"{found}, and a month or a week is too coarse. Give days or finer."
    return f"{found}, which is no date or time. Name another column with {option('time')}."


def advise_on_places(source: SourcePlan, is_missing: bool) -> str:
    """`is_missing` says that most such rows have no place, and not an unknown one."""
    file = source.files[0]
    if zone := file.roles.zone:
        if source.is_tlc and not is_missing:
            return f"For zones that are not TLC's, give another {option('service')}."
        point_roles = (roles.LONGITUDE, roles.LATITUDE, roles.ROUTE)
        lon, lat, route = (role.pick(file.layout.columns) for role in point_roles)
        if not file.roles.count and ((lon and lat) or (route and holds_routes(file.layout, route))):
            return f"To place the trips by their coordinates, use {name_column('zone', NO_COLUMN)}."
        return f"They have no known zone in column {zone!r}. Name another with {option('zone')}."
    if is_missing:
        return f"They have no coordinates. Name a column of zones with {option('zone')}."
    if source.cells:
        return (
            "Their coordinates are not degrees. Name those that are with "
            f"{name_column('lon')} and {name_column('lat')}."
        )
    return (
        "They lie in no known zone. Check that the zone shapes are this city's, or count them in "
        f"H3 cells, as a new service, with {option('cells', DEFAULT_CELLS)}."
    )


def advise_on_repeats(source: SourcePlan, seconds: np.ndarray) -> str:
    """For a count table that has several rows for one zone at these times."""
    is_timed = np.any(seconds % DAY_SECONDS)
    if is_timed and not source.timezone and may_be_repeated_hours(seconds.view("M8[s]")):
        return (
            "If the clocks went back in that hour, set the city's time zone, as in "
            f"{command('configure', timezone='Europe/Lisbon')}, and the two rows add up."
        )
    return _advise_on_keys(source) or (
        "Add the rows up, or delete the copies. If each row is one trip, use "
        f"{option('kind', 'trips')}."
    )


def _advise_on_keys(source: SourcePlan) -> str | None:
    """Names the columns of hours or zones that would tell the rows apart, if there are any."""
    file = source.files[0]
    batch = next(b for b in read_batches(file.layout, file.layout.columns, optional=True))
    cells = {n: c[:_SAMPLE_ROWS] for n, c in zip(file.layout.columns, batch.columns, strict=True)}
    codes = pa.table({name: factorize(column)[0] for name, column in cells.items()})
    keys = [name for name in file.roles.columns if name != file.roles.count]

    def count_distinct(*columns: str) -> int:
        return len(codes.group_by(list(columns)).aggregate([]))

    # A key takes the same few values at every time, while a measure takes many.
    times = count_distinct(*keys)
    rows_each, repeats = len(codes) / max(times, 1), len(codes) - times
    others = sorted(file.layout.list_others(file.roles.columns), key=count_distinct)
    others = [name for name in others if 1 < count_distinct(name) <= 2 * rows_each]
    others = others[:_MAX_KEYS_TRIED] if 4 * repeats >= len(codes) else []
    for found in [*combinations(others, 1), *combinations(others, 2)]:
        if len(codes) - count_distinct(*keys, *found) <= _REPEATS_LEFT * repeats:
            # Zones may be numbered like hours, so the likeliest hours come first.
            ranked = sorted(found, key=lambda name: not _holds_hours(cells[name]))
            free = [role for role in ("clock", "zone") if not getattr(file.roles, role)]
            free = [role for role in free if role == "zone" or _holds_hours(cells[ranked[0]])]
            if len(free) >= len(found):
                return _advise_naming(dict(zip(free, ranked, strict=False)), free[len(found) :])
    return None


def _advise_naming(named: dict[str, str], other_roles: list[str]) -> str:
    nouns = {"clock": "hours", "zone": "zones"}
    held = " and ".join(f"{name!r} holds its {nouns[role]}" for role, name in named.items())
    advice = f"If {held}, use {' and '.join(name_column(*each) for each in named.items())}."
    for role in other_roles:
        advice += f" If it holds its {nouns[role]}, use {name_column(role, *named.values())}."
    return advice


def _holds_hours(cells: pa.Array) -> bool:
    numbers = np.unique(parse_numbers(cells, POINT))
    is_hours = len(numbers) >= _MIN_HOURS and np.isin(numbers, range(25)).all()
    return bool(is_hours) or holds_clocks(cells)
