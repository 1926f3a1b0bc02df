"""Older side tables and results. A store of version 2 may still hold those of version 1."""

import io
import zipfile
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.running import along_weekdays, carry_forward
from cabcast.store import paths, side_tables, spans
from cabcast.store.artifacts import find_version_time, list_versions, read_exported_csv
from cabcast.store.catalog import Span
from cabcast.store.facts import unpack_daily_grid
from cabcast.store.snapshot import Converters, Snapshot
from cabcast.tables.parquet import encode_dictionary, pack_table, unpack_table

_FIGURES = ("forecast", "lo80", "hi80", "lo95", "hi95")
_OLD_HEADER = f"date,zone,{','.join(_FIGURES)}\n".encode()
_KEPT_DAYS = 92


def list_converters(old: Snapshot) -> Converters:
    def run(convert: Callable[[bytes], bytes], path: str) -> bytes:
        return convert(old.read(path))

    by_folder = {
        "weather": _convert_weather,
        "sources/weather": _convert_weather,
        "sources/events": _convert_events,
        "sources/covariates": _convert_covariates,
        "validations": _convert_validation,
        "forecasts": _convert_forecast,
    }
    found: Converters = {
        path: partial(run, convert, path)
        for folder, convert in by_folder.items()
        for path in old.list_files(folder)
    }
    for service, entry in old.catalog.services.items():
        if old.holds(path := paths.of_service("decisions", service, "last.json")):
            found[path] = partial(run, partial(_name_model, str(entry.models_made)), path)
        if list_versions(old, "forecasts", service) and old.holds(paths.daily(service)):
            path = paths.of_service("track-record", service, "new/0.parquet")
            known = spans.subtract(entry.covered, spans.round_to_days(entry.unseen))
            found[path] = partial(_issue_forecasts, old, service, known or entry.covered)
    return found


def _name_model(newest: str, content: bytes) -> bytes:
    return msgspec.json.encode({"model_id": newest} | msgspec.json.decode(content))


def _add_missing(table: pa.Table, defaults: dict[str, pa.Array]) -> bytes:
    return pack_table(defaults | {name: table[name] for name in table.column_names})


def _convert_weather(content: bytes) -> bytes:
    """Values that were not known to be modelled stand as observed."""
    table = unpack_table(content)
    flags = {f"{field}_is_modelled": pa.repeat(False, len(table)) for field in WEATHER_FIELDS}
    return _add_missing(table, flags)


def _convert_events(content: bytes) -> bytes:
    table, schema = unpack_table(content), unpack_table(side_tables.pack_events([])).schema
    return _add_missing(table, {field.name: pa.nulls(len(table), field.type) for field in schema})


def _convert_covariates(content: bytes) -> bytes:
    """They were all by the day."""
    table = unpack_table(content)
    hours = pa.array(np.full(len(table), side_tables.WHOLE_DAY, np.int8))
    return pack_table({name: table[name] for name in table.column_names} | {"hour": hours})


def _convert_validation(content: bytes) -> bytes:
    """It had no means, no scores by round, and no record of the demand that it learnt."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    if "learnt.parquet" in members:
        return content
    table = unpack_table(members["forecasts.parquet"])
    columns = {name: table[name] for name in table.column_names}
    members["forecasts.parquet"] = pack_table(columns | {"mean": table["forecast"]})
    members["by_round.parquet"] = members["learnt.parquet"] = pack_table({})
    with zipfile.ZipFile(converted := io.BytesIO(), "w") as new:
        for name, member in members.items():
            new.writestr(name, member)
    return converted.getvalue()


def _convert_forecast(content: bytes) -> bytes:
    if not content.startswith(_OLD_HEADER):
        return content
    import pandas as pd

    table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
    return table.assign(mean=table["forecast"]).to_csv(index=False).encode()


def _issue_forecasts(old: Snapshot, service: str, known: list[Span]) -> bytes:
    """Version 1 kept no track record, so its stored forecasts are entered as the oldest issues.

    Their demand is taken to have arrived on time, which never flatters a forecast.
    """
    import pandas as pd

    times = np.arange(known[0][0], known[-1][1], DAY_SECONDS)
    daily = unpack_daily_grid(old.read(paths.daily(service)), times)
    daily.pickups[~spans.contain(known, times)] = np.nan
    naive = np.nan_to_num(along_weekdays(carry_forward, daily.pickups))
    first, zones = spans.to_datetime(known[0][0]), daily.zones
    issues: dict[object, pd.DataFrame] = {}
    for path in list_versions(old, "forecasts", service):
        if not (content := old.read(path)).startswith(_OLD_HEADER):
            break  # The later ones are in the track record already.
        rows = read_exported_csv(content, ["date"])
        made = old.catalog.city.localize(find_version_time(path))
        days = (rows["date"] - first).dt.days
        on_time = (made - first).days - old.catalog.delay_days(service)
        origin = min(days.min(), on_time, len(times)) - 1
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
