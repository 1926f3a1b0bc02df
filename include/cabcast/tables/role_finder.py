"""One table's columns by role: those that the user has named, and else the evident ones."""

from collections.abc import Sequence

from cabcast.tables.options import NO_COLUMN, ReadOptions
from cabcast.tables.roles import Role
from cabcast.tables.text import find_column, require_column


class RoleFinder:
    """A column that is named for one role is not taken for another."""

    def __init__(self, columns: Sequence[str], options: ReadOptions, table: str) -> None:
        self.columns, self.table, self._named = columns, table, options.named
        self._free = list(columns)
        self.take(*(find_column(columns, name) for name in self._named.values()))

    def is_named(self, name: str) -> bool:
        return name in self._named

    def take(self, *columns: str | None) -> None:
        self._free = [column for column in self._free if column not in columns]

    def find(self, name: str, role: Role) -> str | None:
        """Refuses the table if several columns fit."""
        return self.pick(name) if self.is_named(name) else role.find(self._free, self.table)

    def pick(self, name: str, role: Role | None = None) -> str | None:
        """With no `role`, only a column that has been named."""
        if not self.is_named(name):
            return role.pick(self._free) if role else None
        if self._named[name].lower() == NO_COLUMN:
            return None
        return require_column(self.columns, self._named[name], self.table)
