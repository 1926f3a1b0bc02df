"""Finds a table's columns by role: those that the user has named, or else by their names."""

from collections.abc import Sequence
from functools import cached_property

from cabcast.tables.options import DATE_PARTS, NO_COLUMN, WEATHER_ROLES, ReadOptions
from cabcast.tables.roles import Role
from cabcast.tables.text import find_column, require_column


def split_unit(columns: Sequence[str], role: str, given: str) -> tuple[str, str]:
    """The name and the unit in NAME:unit. A column's own name may hold a colon."""
    name, colon, unit = given.rpartition(":")
    return (name, unit) if colon and role in WEATHER_ROLES and given not in columns else (given, "")


def has_column(columns: Sequence[str], role: str, given: str) -> bool:
    return find_column(columns, split_unit(columns, role, given)[0]) is not None


class RoleFinder:
    """Works from the header alone. A column named for one role is not taken for another."""

    def __init__(self, columns: Sequence[str], options: ReadOptions, name: str) -> None:
        self.columns, self.options, self.name = tuple(columns), options, name
        self.taken: dict[str, str] = {}  # what `find` has found, by role, for receipts
        self._named = {role: split_unit(columns, role, n) for role, n in options.named.items()}

    @cached_property
    def free(self) -> list[str]:
        """The columns that a role may take unasked. Beside a year and a month, `day` is no date."""
        named = [find_column(self.columns, name) for name, _ in self._named.values()]
        parts = [find_column(self.columns, part) for part in DATE_PARTS]
        reserved = named + parts if all(parts) else named
        return [column for column in self.columns if column not in reserved]

    def reserve(self, *columns: str | None) -> None:
        """Keeps later roles from taking them."""
        self.free = [column for column in self.free if column not in columns]

    def has_named(self, *roles: str | None) -> bool:
        """Whether the user has given any of these roles a column, or none."""
        return any(role in self._named for role in roles)

    def get_named(self, role: str | None) -> str | None:
        name, _ = self._named.get(str(role), (NO_COLUMN, ""))
        return None if name.lower() == NO_COLUMN else self.require(name)

    def get_unit(self, role: str) -> str:
        return self._named[role][1]

    def require(self, column: str) -> str:
        """The column of that name, or a message that lists those there are."""
        return require_column(self.columns, column, self.name)

    def find(self, role: Role, given: str | None = None) -> str | None:
        """The column that is `given` or named, or else the one that fits. A tie is refused."""
        given = given or (self.get_named("date") if role.option == "time" else None)
        if given or self.has_named(role.option):
            column = self.require(given) if given else self.get_named(role.option)
        else:
            column = role.find(self.free, self.name)
        if column:
            self.taken[role.noun] = column
        return column

    def require_role(self, role: Role, given: str | None = None) -> str:
        if column := self.find(role, given):
            return column
        raise role.explain_absence(self.columns, self.name)

    def pick(self, role: Role, may_guess: bool = True) -> str | None:
        """As `find`, but the shortest name wins a tie. Without `may_guess`, it must be named."""
        if self.has_named(role.option) or not may_guess:
            return self.get_named(role.option)
        return role.pick(self.free)
