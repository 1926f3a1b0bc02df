"""How a message names an option or a command. Each front end spells them in its own dialect."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ClassVar


class Dialect:
    """The command line's spelling. Inside the package, options go by these names."""

    ADVICE: ClassVar[Mapping[str, str]] = {}  # its own advice in place of the default, by subject

    def spell_option(self, name: str, value: str | None) -> str:
        """A `value` in capitals stands for one that the user is to fill in."""
        return f"--{name} {shlex.quote(value)}" if value else f"--{name}"

    def spell_command(self, name: str, operand: str, options: Mapping[str, str | None]) -> str:
        spelt = (Dialect.spell_option(self, *each) for each in options.items())
        return f"`{' '.join(filter(None, ['cabcast', name, operand, *spelt]))}`"


_dialect: ContextVar[type[Dialect]] = ContextVar("dialect")


def option(name: str, value: object = None) -> str:
    return get_dialect()().spell_option(name, None if value is None else str(value))


def command(name: str, operand: str = "", **options: str | None) -> str:
    return get_dialect()().spell_command(name, operand, options)


def advise(subject: str, usual: str) -> str:
    """The current front end's own advice on the subject, or else `usual`."""
    return get_dialect().ADVICE.get(subject, usual)


def get_dialect(default: type[Dialect] = Dialect) -> type[Dialect]:
    return _dialect.get(default)


@contextmanager
def speaking(dialect: type[Dialect]) -> Iterator[None]:
    """What this thread raises and logs inside the block is in that dialect."""
    token = _dialect.set(dialect)
    try:
        yield
    finally:
        _dialect.reset(token)
