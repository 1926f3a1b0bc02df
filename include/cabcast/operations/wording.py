"""The package's messages speak of the command line. Here they get the operator's terms."""

import re

from cabcast.operations.settings import FORECAST_DAG, RETRAIN_DAG
from cabcast.tables.options import CLOCKS, DATE_ORDERS, DECIMAL_MARKS, KINDS, WEATHER_UNITS

OPTIONS_FILE = "_options.json"

# Any other word after an option is not its value, but the sentence going on.
_CHOICES = "|".join((*DATE_ORDERS, *DECIMAL_MARKS, *WEATHER_UNITS, *KINDS, *CLOCKS))
_EXAMPLES = r"[A-Z]{2,}|[A-Z]\w+/\w+|cp\d+|utf-\d+"  # such as NAME and Europe/Lisbon
_OPTION = re.compile(
    rf"(?<![^\s(`])`?(?:cabcast \w+ )?--([a-z][a-z-]*[a-z])(?: ({_CHOICES}|{_EXAMPLES})\b)?`?"
)
_SWITCHES = ("add", "replace")
_FIELDS = ("service", "days", "replace", "model", "combine", "workers", "sample", "seed")
_ADVICE = {
    "\nNothing was stored.": "",  # Other files of the run may have been.
    "Run `cabcast train`": f"Trigger `{RETRAIN_DAG}`",
    "with `cabcast train`": f"by triggering `{RETRAIN_DAG}`",
    "Ingest those days, or list them in an events table with exclude set": (
        "Backfill those days, or put their trips in the inbox, or an events table with exclude set"
    ),
    "Load trips or counts with `cabcast ingest PATH`, or name another store with --store": (
        f"Backfill some months, or put a trip log in the inbox and trigger `{FORECAST_DAG}`"
    ),
    ", or choose a later --start": "",
    "another --from": "another Train until",
    "a later --from": "a later Train until",
}


def reword_for_inbox(message: str) -> str:
    """Options become the keys of the folder's options file."""

    def spell(option: re.Match[str]) -> str:
        key = option[1].replace("-", "_")
        value = "true" if key in _SWITCHES else option[2] and f'"{option[2]}"'
        return f'`"{key}": {value}`' if value else f'`"{key}"`'

    text, found = _OPTION.subn(spell, _replace_advice(message))
    return f"{text} Such settings go in the folder's `{OPTIONS_FILE}`." if found else text


def reword_for_forms(message: str) -> str:
    """Options become the fields of the DAGs' forms."""

    def spell(option: re.Match[str]) -> str:
        return f"the form's {option[1].title()}" if option[1] in _FIELDS else option[0]

    return _OPTION.sub(spell, _replace_advice(message))


def _replace_advice(message: str) -> str:
    for command_line, airflow in _ADVICE.items():
        message = message.replace(command_line, airflow)
    return message
