"""The package's options and commands in the operator's terms: forms, DAGs and an options file."""

import json
from collections.abc import Mapping
from typing import ClassVar

from cabcast.core.wording import Dialect
from cabcast.filesystem import Location
from cabcast.operations.settings import FORECAST_DAG, RETRAIN_DAG
from cabcast.tables.options import FLAGS, OPTION_FIELDS

OPTIONS_FILE = "_options.json"

_FIELDS = ("service", "days", "replace", "model", "combine", "workers", "sample", "seed")


class Forms(Dialect):
    ADVICE: ClassVar[Mapping[str, str]] = {
        "nothing stored": "",  # Other files of the run may have been.
        "run train": f"Trigger `{RETRAIN_DAG}`",
        "with train": f"by triggering `{RETRAIN_DAG}`",
        "fill gap": (
            "Backfill those days, or put their trips in the inbox, or an events table with "
            "exclude set"
        ),
        "load demand": (
            f"Backfill some months, or put a trip log in the inbox and trigger `{FORECAST_DAG}`"
        ),
        "later start": "",
    }

    def spell_option(self, name: str, value: str | None) -> str:
        if name == "from":
            return "Train until"
        return (
            f"the form's {name.title()}" if name in _FIELDS else super().spell_option(name, value)
        )


class OptionsFile(Forms):
    def spell_option(self, name: str, value: str | None) -> str:
        key = OPTION_FIELDS.get(name, name.replace("-", "_"))
        if key in FLAGS:
            return f'`"{key}": true`'
        given = dict([value.split("=", 1)]) if value and name in OPTION_FIELDS else value
        return f'`"{key}": {json.dumps(given)}`' if given else f'`"{key}"`'

    def spell_command(self, name: str, operand: str, options: Mapping[str, str | None]) -> str:
        spelt = [self.spell_option(*each) for each in options.items()]
        return spelt[0] if name == "configure" else super().spell_command(name, operand, options)


def explain_refusal(error: Exception, folder: Location) -> str:
    """Of a file in an inbox's folder. It was refused while `OptionsFile` was spoken."""
    text = str(error).replace(f"{folder}/", "")
    return f"{text} Such settings go in the folder's `{OPTIONS_FILE}`." if '`"' in text else text
