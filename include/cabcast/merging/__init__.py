"""The merge job: trip logs and count tables become pickups by time and zone."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cabcast.merging.job import merge
    from cabcast.merging.plan import SourcePlan, describe_source

__all__ = ["SourcePlan", "describe_source", "merge"]


def __getattr__(name: str) -> object:
    """Loads the readers on first use, since the store needs only `counted`."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{'job' if name == 'merge' else 'plan'}"), name)
