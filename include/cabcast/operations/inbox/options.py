"""A folder's `_options.json`: all that `ingest` can be told, and the store's city."""

import dataclasses
import inspect
import json
import re
import typing
from dataclasses import dataclass
from typing import Any

import msgspec

from cabcast.api.contents import configure
from cabcast.api.sources import ingest
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import speaking
from cabcast.filesystem import Location
from cabcast.operations.wording import OPTIONS_FILE, OptionsFile
from cabcast.sources.holidays import name_region
from cabcast.store import Store
from cabcast.store.city import name_timezone
from cabcast.tables import ReadOptions, read_table
from cabcast.tables.options import OPTION_FIELDS

# Taken from the functions themselves, so that a new option of theirs is one here too.
_READING = typing.get_type_hints(ReadOptions)
_LOADING = {
    name: parameter.annotation
    for name, parameter in inspect.signature(ingest).parameters.items()
    if parameter.kind == parameter.KEYWORD_ONLY and name != "options"
}
_CITY = {"timezone": str, "holidays": str, "location": tuple[float, float]}
_KINDS: dict[str, Any] = _READING | _LOADING | _CITY | {"idle": str | list[str]}
_ALWAYS_CABS = re.compile(r"(cabs|idle.?cabs.*)\.[a-z.]+", re.IGNORECASE)


@dataclass(frozen=True)
class FolderOptions:
    reading: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    loading: dict[str, Any] = dataclasses.field(default_factory=dict)
    city: dict[str, Any] = dataclasses.field(default_factory=dict)
    idle: list[str] = dataclasses.field(default_factory=list)  # as for `moves`

    @property
    def reading_cabs(self) -> ReadOptions:
        """The other options name the columns of the folder's trips."""
        return ReadOptions(encoding=self.reading.encoding)

    def lists_cabs(self, path: Location) -> bool:
        """Such a file is never ingested. One that cannot be read is left for `ingest` to refuse."""
        from cabcast.planning.cabs import is_cab_list

        if _ALWAYS_CABS.fullmatch(path.name):
            return True
        if path.is_folder() or self.reading.kind not in (None, "trips", "counts"):
            return False
        try:
            table = read_table(path, self.reading_cabs)
            return is_cab_list(table, self.idle, is_named_so=path.name.lower().startswith("cabs"))
        except OutageError:
            raise
        except (CabcastError, PermissionError):
            return False

    def set_city(self, store: Store) -> None:
        if self.city:
            configure(store, **self.city)

    def load(self, store: Store, path: Location, service: str | None) -> None:
        self.set_city(store)
        loading: dict[str, Any] = {"service": service} | self.loading
        ingest(store, path, options=self.reading, **loading)


def read_options(store: Store, folder: Location) -> FolderOptions:
    try:
        with speaking(OptionsFile):
            return _check_options(store, _decode((folder / OPTIONS_FILE).read_bytes()))
    except FileNotFoundError:
        return FolderOptions()


def _decode(content: bytes) -> dict[str, Any]:
    example = 'Write it as `{"zone": "area", "add": true}`, with no comma after the last value.'
    try:
        given = json.loads(content)
    except ValueError as error:
        raise CabcastError(f"It is not JSON ({error}). {example}") from None
    if not isinstance(given, dict):
        raise CabcastError(example)
    options = {}
    for spelled, value in given.items():
        key = spelled.strip(" -").lower().replace("-", "_")
        key = OPTION_FIELDS.get(key, key)
        if key not in _KINDS:
            raise CabcastError(f'There is no option "{spelled}". Use {", ".join(sorted(_KINDS))}.')
        try:
            options[key] = msgspec.convert(value, _KINDS[key] | None, strict=False)
        except msgspec.ValidationError as error:
            raise CabcastError(f'"{spelled}" cannot be {json.dumps(value)}. {error}.') from None
    return options


def _check_options(store: Store, given: dict[str, Any]) -> FolderOptions:
    reading, loading, city = (
        {key: value for key, value in given.items() if key in group and value is not None}
        for group in (_READING, _LOADING, _CITY)
    )
    if loading.get("add") and loading.get("replace"):
        raise CabcastError('"add" and "replace" exclude each other. Keep one of them.')
    if "timezone" in city:
        city["timezone"] = name_timezone(city["timezone"])
    if "holidays" in city:
        city["holidays"] = name_region(city["holidays"])
    # A store has one city, and one folder must not move it under the others.
    stored = store.catalog().city
    for key, value in city.items():
        if (known := getattr(stored, key)) not in (None, value):
            raise CabcastError(f'The store has one "{key}" for all, {known}. Take it out here.')
    idle = given.get("idle") or []
    return FolderOptions(
        ReadOptions(**reading), loading, city, [idle] if isinstance(idle, str) else idle
    )
