"""The weather, events and results of version 1, which a store of version 2 may still hold."""

import io
import zipfile
import zoneinfo
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.running import along_weekdays, carry_forward
from cabcast.store import paths, side_tables, spans
from cabcast.store.artifacts import find_version_time, read_exported_csv
from cabcast.store.catalog import Catalog
from cabcast.store.facts import unpack_daily_grid
from cabcast.tables.parquet import encode_dictionary, pack_table, unpack_table

Reader = Callable[[str], bytes]

_FIGURES = ("forecast", "lo80", "hi80", "lo95", "hi95")
_OLD_HEADER = f"date,zone,{','.join(_FIGURES)}\n".encode()
_KEPT_DAYS = 92


def find_converter(path: str, catalog: Catalog) -> Callable[[Reader, str], bytes] | None:
    for service, entry in catalog.services.items():
        if path == paths.of_service("decisions", service, "last.json"):
            return partial(_name_model, str(entry.models_made))
    folders = {
        ("weather/", "sources/weather/"): _convert_weather,
        ("sources/events/",): _convert_events,
        ("validations/",): _convert_validation,
        ("forecasts/",): _convert_forecast,
    }
    return next((convert for names, convert in folders.items() if path.startswith(names)), None)


def list_track_record(
    catalog: Catalog, service: str, stored: list[str], read: Reader
) -> dict[str, Callable[[], bytes]]:
    """Version 1 kept no track record, so its stored forecasts are entered as the oldest issues."""
    files = sorted(p for p in stored if p.startswith(paths.of_service("forecasts", service) + "/"))
    if not (files and paths.daily(service) in stored):
        return {}
    path = paths.of_service("track-record", service, "new/0.parquet")
    entry = catalog.services[service]
    known = spans.subtract(entry.covered, spans.round_to_days(entry.unseen)) or entry.covered
    return {path: partial(_issue_forecasts, catalog, service, known, files, read)}


def _name_model(newest: str, read: Reader, path: str) -> bytes:
    return msgspec.json.encode({"model_id": newest} | msgspec.json.decode(read(path)))


def _convert_weather(read: Reader, path: str) -> bytes:
    """Values that were not known to be modelled stand as observed."""
    table = unpack_table(read(path))
    flags = {f"{field}_is_modelled": pa.repeat(False, len(table)) for field in WEATHER_FIELDS}
    return pack_table(flags | {name: table[name] for name in table.column_names})


def _convert_events(read: Reader, path: str) -> bytes:
    table, schema = unpack_table(read(path)), unpack_table(side_tables.pack_events([])).schema
    blanks = {field.name: pa.nulls(len(table), field.type) for field in schema}
    return pack_table(blanks | {name: table[name] for name in table.column_names})


def _convert_validation(read: Reader, path: str) -> bytes:
    """It had no means, no scores by round, and no record of the demand that it learnt."""
    with zipfile.ZipFile(io.BytesIO(content := read(path))) as old:
        members = {name: old.read(name) for name in old.namelist()}
    if "learnt.parquet" in members:
        return content
    table, empty = unpack_table(members["forecasts.parquet"]), pack_table({})
    columns = {name: table[name] for name in table.column_names}
    members["forecasts.parquet"] = pack_table(columns | {"mean": table["forecast"]})
    with zipfile.ZipFile(converted := io.BytesIO(), "w") as new:
        for name, member in (
            members | {"by_round.parquet": empty, "learnt.parquet": empty}
        ).items():
            new.writestr(name, member)
    return converted.getvalue()


def _convert_forecast(read: Reader, path: str) -> bytes:
    if not (content := read(path)).startswith(_OLD_HEADER):
        return content
    import pandas as pd

    table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
    return table.assign(mean=table["forecast"]).to_csv(index=False).encode()


def _issue_forecasts(
    catalog: Catalog, service: str, known: list[tuple[int, int]], files: list[str], read: Reader
) -> bytes:
    """A file does not say how far the demand was known. It is taken to have been on time, which
    never flatters the forecast."""
    import pandas as pd

    times = np.arange(known[0][0], known[-1][1], DAY_SECONDS)
    grid = unpack_daily_grid(read(paths.daily(service)), times)
    zones, daily = grid.zones, grid.pickups
    daily[~spans.contain(known, times)] = np.nan
    naive = np.nan_to_num(along_weekdays(carry_forward, daily))
    first, timezone = spans.to_datetime(known[0][0]), catalog.city.timezone
    issues: dict[object, pd.DataFrame] = {}
    for path in files:
        if not (content := read(path)).startswith(_OLD_HEADER):
            break  # The later ones are in the track record already.
        rows = read_exported_csv(content, ["date"])
        made = find_version_time(path).astimezone(zoneinfo.ZoneInfo(timezone) if timezone else None)
        days = (rows["date"] - first).dt.days
        on_time = (made.date() - first.date()).days - catalog.delay_days(service)
        origin = min(days.min(), on_time, len(daily)) - 1
        rows["code"] = pd.Index(zones).get_indexer(pd.Index(rows["zone"]))
        latest = origin - (origin - days) % 7
        rows["naive"] = naive[latest.clip(0), rows["code"]] * (latest >= 0)
        rows = rows.assign(issued=rows["date"].min(), lead=days - origin)
        is_kept = (rows["code"] >= 0) & (days < days.min() + _KEPT_DAYS) & (origin >= 0)
        issues |= dict(list(rows[is_kept].groupby(["issued", "date"])))
    names = ["date", "issued", "code", "lead", "naive", *_FIGURES]
    rows = pd.concat(issues.values()) if issues else pd.DataFrame(columns=names)
    figures = {name: rows[name] for name in (*_FIGURES, "naive")}
    figures |= {"mean": rows["forecast"], "normals": np.nan * rows["forecast"]}
    return pack_table(
        {
            "time": pa.array(rows["date"].to_numpy("datetime64[ms]")),
            "zone": encode_dictionary(rows["code"].to_numpy(int), zones),
            "issue_times": pa.array(rows["issued"].to_numpy("datetime64[ms]")),
            "lead": pa.array(rows["lead"].to_numpy(np.int16)),
            "model": pa.array(np.zeros(len(rows), np.int32)),
            **{name: pa.array(cells.to_numpy(np.float32)) for name, cells in figures.items()},
        }
    )
