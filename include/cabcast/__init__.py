"""Forecasts of taxi demand per zone. Each command of the CLI is a function here."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that no caller waits for libraries that it does not need.
_HOMES = {
    "CabcastError": "core.errors",
    "ReadOptions": "tables",
    "Store": "store",
    "Nowcaster": "analytics.svr.nowcast",
    "Watcher": "analytics.alerts.watcher",
    "configure": "api.contents",
    "ingest": "api.sources",
    "remove": "api.sources",
    "repair": "api.sources",
    "fetch": "api.downloads",
    "status": "api.contents",
    "demand": "api.contents",
    "weather": "api.contents",
    "train": "api.training",
    "models": "api.track_record",
    "validate": "api.training",
    "forecast": "api.forecasting",
    "explain": "api.forecasting",
    "fit": "api.forecasting",
    "load": "api.forecasting",
    "Forecaster": "api.forecasting",
    "scores": "api.track_record",
    "plot": "api.reports",
    "roster": "api.planning",
    "moves": "api.planning",
    "replay": "api.planning",
    "report": "api.reports",
    "drivers": "api.screening",
    "classify": "api.screening",
    "cluster": "api.clustering",
    "hotspots": "api.clustering",
    "stops": "api.clustering",
    "nowcast": "api.live",
    "alerts": "api.live",
    "demo": "api.pipeline",
    "run": "api.pipeline",
}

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
