"""A lock on HDFS that a killed writer cannot keep, and that a live one cannot lose unnoticed.

A writer claims the lock by making a folder of its own in the lock's folder, and holds it if that
is the only claim. It keeps touching its claim; others delete a claim that has gone stale.

A writer that was only paused could then go on publishing. So every file that it publishes or
deletes passes through its claim, and HDFS itself refuses that once the claim is gone.
"""

import contextlib
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

from cabcast.filesystem.hdfs.client import Client
from cabcast.filesystem.hdfs.errors import HdfsError

log = logging.getLogger(__name__)

STALE_SECONDS = 30.0
_TOUCHES_BEFORE_STALE = 10
_POLL_SECONDS = 0.2

_held: ContextVar[tuple[tuple[Client, PurePosixPath], ...]] = ContextVar("claims", default=())


@contextlib.contextmanager
def hold_lock(client: Client, folder: PurePosixPath) -> Iterator[None]:
    """Hold the lock at `folder`, which guards everything beside it."""
    claim = folder / f"{os.getpid()}@{_name_machine()}@{uuid.uuid4().hex}"
    released = threading.Event()
    before = _held.set((*_held.get(), (client, claim)))
    try:
        _acquire(client, claim)
        threading.Thread(target=_keep_fresh, args=(client, claim, released), daemon=True).start()
        yield
    finally:
        released.set()
        _held.reset(before)
        with contextlib.suppress(HdfsError, OSError):  # A claim that is left goes stale.
            client.delete(claim)


@contextlib.contextmanager
def fence(client: Client, path: PurePosixPath) -> Iterator[PurePosixPath]:
    """Move `path` into the claim that guards it, if any, to be published or deleted from there."""
    claim = _find_claim(client, path)
    if claim is None:
        yield path
        return
    try:
        staged = claim / uuid.uuid4().hex
        client.rename(path, staged)
        yield staged
    except FileNotFoundError:
        check_claim(client, path)
        raise


def check_claim(client: Client, path: PurePosixPath) -> None:
    """Refuse to go on if the caller has lost the lock that guards `path`."""
    claim = _find_claim(client, path)
    if claim and claim.name not in _list_claims(client, claim.parent):
        raise HdfsError(
            f"This command was silent for over {STALE_SECONDS:.0f} seconds, so another took "
            f"the lock of {claim.parents[1]}. Nothing stored was harmed: run it again."
        ) from None


def _find_claim(client: Client, path: PurePosixPath) -> PurePosixPath | None:
    for holder, claim in _held.get():
        if holder is client and path.is_relative_to(claim.parents[1]):
            return claim
    return None


def _acquire(client: Client, claim: PurePosixPath) -> None:
    # Staleness is timed on this machine's clock alone: the clocks of two machines may differ.
    first_seen: dict[tuple[str, int], float] = {}
    announced = False
    while True:
        claims = _list_claims(client, claim.parent)
        if not claims:
            client.make_folder(claim)
            if list(_list_claims(client, claim.parent)) == [claim.name]:
                return
            client.delete(claim)
        for name, touched in claims.items():
            still = time.monotonic() - first_seen.setdefault((name, touched), time.monotonic())
            if still > STALE_SECONDS or _has_ended(name):
                client.delete(claim.parent / name)
            elif not announced:
                log.info("Waiting for another cabcast command to finish writing")
                announced = True
        time.sleep(random.uniform(0, _POLL_SECONDS))


def _keep_fresh(client: Client, claim: PurePosixPath, released: threading.Event) -> None:
    while not released.wait(STALE_SECONDS / _TOUCHES_BEFORE_STALE):
        with contextlib.suppress(HdfsError, OSError):  # The holder's next call reports it.
            client.touch(claim)


def _list_claims(client: Client, folder: PurePosixPath) -> dict[str, int]:
    try:
        entries = client.list_folder(folder)
    except FileNotFoundError:
        return {}
    return {entry["pathSuffix"]: entry["modificationTime"] for entry in entries}


def _name_machine() -> str:
    """Containers may share a host name and not their process ids."""
    with contextlib.suppress(OSError):
        return f"{socket.gethostname()}-{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _has_ended(claim_name: str) -> bool:
    """Whether the claim is that of a process of this machine that is gone."""
    process, _, machine = claim_name.rpartition("@")[0].partition("@")
    if machine != _name_machine():
        return False
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
