"""Forecasts of taxi demand per zone. Each command of the CLI is a function here."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that no caller waits for libraries that it does not need.
_EXPORTS = {
    "core.errors": ["CabcastError"],
    "tables": ["ReadOptions"],
    "store": ["Store"],
    "analytics.svr.nowcast": ["Nowcaster"],
    "analytics.alerts.watcher": ["Watcher"],
    "api.contents": ["configure", "status", "demand", "weather"],
    "api.sources": ["ingest", "remove", "repair"],
    "api.downloads": ["fetch"],
    "api.training": ["train", "validate"],
    "api.track_record": ["models", "scores"],
    "api.forecasting": ["forecast", "explain", "fit", "load", "Forecaster"],
    "api.reports": ["plot", "report"],
    "api.planning": ["roster", "moves", "replay"],
    "api.screening": ["drivers", "classify"],
    "api.clustering": ["cluster", "hotspots", "stops"],
    "api.live": ["nowcast", "alerts"],
    "api.pipeline": ["demo", "run"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cabcast' has no attribute {name!r}")
    found = getattr(import_module(f"cabcast.{_HOMES[name]}"), name)
    if not isinstance(found, type):
        found = import_module("cabcast.api.wording").publish(found)
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
