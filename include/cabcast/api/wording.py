"""What makes a function public: its messages name Python's arguments, and not options."""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from numbers import Integral
from typing import ClassVar, ParamSpec, TypeVar

from cabcast.core.errors import CabcastError
from cabcast.core.wording import Dialect, get_dialect, speaking
from cabcast.forecasting.settings import TrainingSettings
from cabcast.tables.options import FLAGS, OPTION_FIELDS, ReadOptions

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_READING = {field.name for field in fields(ReadOptions)} - set(OPTION_FIELDS.values())
_WHOLE_NUMBERS = {"days", "horizons", "gap", "workers", "rounds", "seed"}
_RENAMED = {"from": "start", "to": "end", "with": "scenario", "scores": "by_round"} | {
    name: f"{name}s" for name in ("horizon", "lead", "quantile")
}


class Python(Dialect):
    def spell_option(self, name: str, value: str | None) -> str:
        # With no value, the name alone reads best in a sentence: `days` must be at least 1.
        return f"`{spell_argument(name, value).removesuffix('=...')}`"

    def spell_command(self, name: str, operand: str, options: Mapping[str, str | None]) -> str:
        given = ["store", operand, *(spell_argument(*each) for each in options.items())]
        return f"`cabcast.{name}({', '.join(filter(None, given))})`"


class Frames(Python):
    """For a caller who gave a DataFrame, and has no store."""

    ADVICE: ClassVar[Mapping[str, str]] = {"nothing stored": ""}

    def spell_command(self, name: str, operand: str, options: Mapping[str, str | None]) -> str:
        if name == "configure":
            return " and ".join(self.spell_option(*each) for each in options.items())
        return super().spell_command(name, operand, options)


def spell_argument(option: str, value: str | None) -> str:
    name = _RENAMED.get(option, option.replace("-", "_"))
    if name in (*FLAGS, "by_round"):
        return f"options=ReadOptions({name}=True)" if name in _READING else f"{name}=True"
    if option in OPTION_FIELDS:
        pair = '{{"{}": "{}"}}'.format(*value.split("=", 1)) if value else "..."
        return f"options=ReadOptions({OPTION_FIELDS[option]}={pair})"
    if value == "LAT,LON":
        value = "(LAT, LON)"
    elif value and not (value.isdigit() or (value.isalpha() and value.isupper())):
        value = f'"{value}"'
    spelt = f"{name}={value or '...'}"
    return f"options=ReadOptions({spelt})" if name in _READING else spelt


def publish(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function as `cabcast` offers it: in Python's dialect, unless its caller has set one."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for name in keywords.keys() & _WHOLE_NUMBERS:
            _require_whole_numbers(name, keywords[name])
        with speaking(get_dialect(default=Python)):
            return function(*arguments, **keywords)

    if "." not in call.__qualname__:
        call.__module__ = "cabcast"  # where pickle looks for it
    return call


def refuse_for_store(settings: TrainingSettings, **others: object) -> None:
    """Refuses the arguments that describe a DataFrame, or its training, if any is given."""
    given = [name for name, value in others.items() if value is not None]
    given += [
        name for name, value in vars(settings).items() if value != getattr(TrainingSettings, name)
    ]
    if given:
        raise CabcastError(
            f"`{given[0]}` goes with a DataFrame. A store has its own, from `configure`, `ingest` "
            "or `train`."
        )


def _require_whole_numbers(name: str, given: object) -> None:
    """Click checks this for the command line, and nothing else would for Python."""
    for value in given if isinstance(given, Collection) and not isinstance(given, str) else [given]:
        if not isinstance(value, Integral | None):
            raise CabcastError(f"`{name}` must be a whole number, not {value!r}.")
