"""One table's columns by role: those that the user has named, and else the evident ones."""

from collections.abc import Sequence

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
    """A column that is named for one role is not taken for another."""

    def __init__(self, columns: Sequence[str], options: ReadOptions, table: str) -> None:
        self.columns, self.table = columns, table
        self._named = {role: split_unit(columns, role, n) for role, n in options.named.items()}
        self.free = list(columns)
        self.take(*(find_column(columns, name) for name, _ in self._named.values()))
        if all(parts := [find_column(columns, part) for part in DATE_PARTS]):
            self.take(*parts)  # Such a `day` is that of the month.

    def is_named(self, role: str | None) -> bool:
        return role in self._named

    def get_named(self, role: str) -> str | None:
        if role not in self._named or self._named[role][0].lower() == NO_COLUMN:
            return None
        return require_column(self.columns, self._named[role][0], self.table)

    def get_unit(self, role: str) -> str:
        return self._named[role][1]

    def take(self, *columns: str | None) -> None:
        self.free = [column for column in self.free if column not in columns]

    def find(self, role: Role) -> str | None:
        """Refuses the table if several columns fit."""
        if self.is_named(role.option):
            return self.get_named(str(role.option))
        return role.find(self.free, self.table)

    def pick(self, role: Role, is_evident: bool = True) -> str | None:
        """Unless the role `is_evident` in this table, only a column that has been named."""
        if self.is_named(role.option) or not is_evident:
            return self.get_named(str(role.option))
        return role.pick(self.free)
