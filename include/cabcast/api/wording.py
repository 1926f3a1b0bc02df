"""The package's messages speak of the command line. A Python caller gets them in arguments."""

import functools
import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from numbers import Integral
from typing import Any

from cabcast.core.errors import CabcastError
from cabcast.tables.options import (
    CLOCKS,
    DATE_ORDERS,
    DECIMAL_MARKS,
    KINDS,
    WEATHER_UNITS,
    ReadOptions,
)

Rewording = Callable[[str], str]

_READING = [field.name for field in fields(ReadOptions) if field.default is None]
_SWITCHES = ["add", "replace"]
_WHOLE_NUMBERS = ["days", "horizons", "gap", "workers", "rounds", "seed"]
_SAME_NAME = [
    *("store", "service", "folder", "timezone", "holidays", "location", "load"),
    *("model", "workers", "rounds", "sample", "combine", "seed"),
    *("start", "days", "every", "gap", "steps", "test", "in_zone", "by", "shifts", "measure"),
    *("service_level", "utilisation", "trip_minutes", "cabs"),
    *("target", "columns", "k", "radius", "lat", "lon", "line", "vehicle"),
]
# The argument for each option that a message may name.
ARGUMENTS = {name.replace("_", "-"): name for name in (*_READING, *_SWITCHES, *_SAME_NAME)} | {
    "column": "columns",
    "status": "statuses",
    "from": "start",
    "to": "end",
    "horizon": "horizons",
    "lead": "leads",
    "quantile": "quantiles",
    "with": "scenario",
    "scores rounds": "by_round",
}

# Any other word after an option is not its value, but the sentence going on.
_CHOICES = "|".join((*DATE_ORDERS, *DECIMAL_MARKS, *WEATHER_UNITS, *KINDS, *CLOCKS))
_VALUE = (
    rf"{_CHOICES}|hour|day|week|month|last|all|cp\d+|utf-\d+|\d[\w-]*"
    r"|[A-Z]\w+/\w+|LAT,LON|[A-Z]{2,}(?:-\w+)?"
)
_END = r"(?![\w/-]|\.\w)"
_OPTION = re.compile(rf"--({'|'.join(ARGUMENTS)}){_END}(?: ({_VALUE}){_END})?")
# A user's own text is in quotes, in a path, in a list (after a colon, comma or bracket), or after
# the word "zone". The package's options never are.
_MENTION = re.compile(
    r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)"""
    r"|`cabcast (?P<command>[a-z]+)(?P<arguments>[^`]*)`"
    rf"|(?<!\S)(?<![:,] )(?<!zone )(?P<option>{_OPTION.pattern})"
)

_rewordings: ContextVar[tuple[Rewording, ...]] = ContextVar("rewordings", default=())


def reword_for_python(message: str) -> str:
    """Options become arguments, and commands become calls."""

    def spell(mention: re.Match[str]) -> str:
        if mention["command"]:
            given = [_OPTION.sub(_spell_argument, mention["arguments"]).strip()]
            return f"`cabcast.{mention['command']}({', '.join(['store', *filter(None, given)])})`"
        return f"`{_OPTION.sub(_spell_name, mention[0])}`" if mention["option"] else mention[0]

    return _MENTION.sub(spell, message)


def publish(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as `cabcast` offers it. The CLI and the DAGs call the plain one."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        _require_whole_numbers(keywords)
        with rewording(reword_for_python):
            return function(*arguments, **keywords)

    call.__module__ = "cabcast"  # where pickle looks for it
    return call


@contextmanager
def rewording(reword: Rewording) -> Iterator[None]:
    """Rewords what this thread raises and logs. An inner rewording comes before an outer one."""
    _hook_into_log()
    token = _rewordings.set((reword, *_rewordings.get()))
    try:
        yield
    except CabcastError as error:
        error.args = (reword(str(error)),)
        raise
    finally:
        _rewordings.reset(token)


def _require_whole_numbers(keywords: dict[str, Any]) -> None:
    """What the command line's parser does for its own callers."""
    for name in keywords.keys() & _WHOLE_NUMBERS:
        given = keywords[name]
        is_several = isinstance(given, Collection) and not isinstance(given, str)
        for value in given if is_several else [given]:
            if not isinstance(value, Integral | None):
                raise CabcastError(f"`{name}` must be a whole number, not {value!r}.")


@functools.cache
def _hook_into_log() -> None:
    """A filter would miss the loggers made later, and a handler would silence the default one."""
    make_record = logging.getLogRecordFactory()

    def make_reworded_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        for reword in _rewordings.get() if str(record.name).startswith("cabcast.") else ():
            record.msg, record.args = reword(record.getMessage()), ()
        return record

    logging.setLogRecordFactory(make_reworded_record)


def _spell_name(option: re.Match[str]) -> str:
    """With no value, the name alone reads best in a sentence: `days` must be at least 1."""
    return _spell_argument(option).removesuffix("=...")


def _spell_argument(option: re.Match[str]) -> str:
    name, value = ARGUMENTS[option[1]], option[2]
    if name in (*_SWITCHES, "by_round"):
        return f"{name}=True"
    if value == "LAT,LON":
        value = "(LAT, LON)"
    elif value and not (value.isdigit() or (value.isalpha() and value.isupper())):
        value = f'"{value}"'
    if option[1] in ("column", "status"):
        return f"options=ReadOptions({name}=...)"
    spelled = f"{name}={value or '...'}"
    return f"options=ReadOptions({spelled})" if name in _READING else spelled
