"""The driver's Python as one archive, which YARN unpacks once on each node and keeps.

It holds the interpreter too, which venv-pack and pex leave out, and of the installed packages only
those that cabcast needs: an environment with Airflow in it is several times larger.
"""

import functools
import io
import logging
import platform
import re
import subprocess
import sys
import sysconfig
import tarfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import BinaryIO

import xxhash
from packaging.requirements import Requirement

from cabcast.filesystem import Location

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[2]
_STANDARD_LIBRARY = f"{sys.platlibdir}/python{sysconfig.get_python_version()}"
# A node sets each file's permissions in turn, which is slow, so unused files are left out.
_UNUSED = re.compile(
    rf"^{_STANDARD_LIBRARY}/(site-packages|config-.*|test|ensurepip|idlelib|.*tkinter.*)$"
    r"|/tests/(.*/)?test_|\.(opt-\d\.pyc|pyi|pxd|pyx|h|mo)$"
)
# These belong to the node's loader, and cannot be replaced.
_GLIBC = re.compile(r"lib(c|m|dl|rt|util|pthread|resolv)\.so")
_PYTHON = b"""#!/bin/bash
export PYTHONHOME=$(dirname "$(dirname "$(readlink -f "$0")")")
export PYTHONPATH=$PYTHONHOME/packages${PYTHONPATH:+:$PYTHONPATH} LD_LIBRARY_PATH=$PYTHONHOME/lib
exec "$PYTHONHOME/bin/interpreter" -s -B "$@"
"""


def publish_environment(home: Location) -> Location:
    """The archive under `home`, packed now if this environment has never been."""
    archive = home / f"python-{take_fingerprint()}" / "python.tar"
    # Only one driver may write it: YARN fails a job whose archive is replaced.
    with (archive.parent / "lock").locked():
        if not archive.exists():
            log.info("Sending Python to the cluster. Later commands use this copy")
            with archive.publishing() as file:
                pack_environment(file)
    (archive.parent / "used").write_bytes(b"")  # Folders that stay unchanged are cleared away.
    return archive


@functools.cache
def take_fingerprint() -> str:
    digest = xxhash.xxh3_64(f"{sys.version} {platform.machine()} {platform.libc_ver()}".encode())
    for distribution in _list_distributions():
        digest.update((distribution.read_text("RECORD") or distribution.version).encode())
    # A checkout's RECORD does not list its files.
    for file in sorted(_PACKAGE.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def pack_environment(file: BinaryIO) -> None:
    def choose(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if _UNUSED.search(entry.name) else entry

    with tarfile.open(fileobj=file, mode="w", dereference=True, copybufsize=1 << 20) as archive:  # type: ignore[call-overload]
        for name, source in dict(_list_contents()).items():
            if source.exists():
                archive.add(source, name, filter=choose)
        starter = tarfile.TarInfo("bin/python")
        starter.size, starter.mode = len(_PYTHON), 0o755
        archive.addfile(starter, io.BytesIO(_PYTHON))


def _list_contents() -> Iterator[tuple[str, Path]]:
    interpreter = Path(sys.executable).resolve()
    standard_library = Path(sysconfig.get_path("stdlib"))
    yield "bin/interpreter", interpreter
    yield _STANDARD_LIBRARY, standard_library
    yield "packages/cabcast", _PACKAGE
    for distribution in _list_distributions():
        for top in {file.parts[0] for file in distribution.files or []} - {"..", "__pycache__"}:
            yield f"packages/{top}", Path(str(distribution.locate_file(top)))
    # Wheels bring their own libraries. What was compiled on this machine uses the system's.
    pydoop = Path(str(metadata.distribution("pydoop").locate_file("pydoop")))
    modules = [*standard_library.glob("lib-dynload/*.so"), *pydoop.glob("sercore*.so")]
    compiled = [interpreter, *(file for file in modules if "tkinter" not in file.name)]
    needs = subprocess.run(["ldd", *compiled], capture_output=True, text=True).stdout
    for name, path in re.findall(r"^\s+([^/\s]+) => (/.*) \(", needs, re.MULTILINE):
        if not _GLIBC.match(name):
            yield f"lib/{name}", Path(path)


def _list_distributions() -> list[metadata.Distribution]:
    """Pydoop, cabcast, and all that cabcast requires."""
    found = {"pydoop": metadata.distribution("pydoop")}
    waiting, seen = [Requirement("cabcast")], set()
    while waiting:
        wanted = waiting.pop()
        if wanted not in seen:
            seen.add(wanted)
            distribution = metadata.distribution(wanted.name)
            found[distribution.name] = distribution
            for needed in map(Requirement, distribution.requires or []):
                extras = ({"extra": extra} for extra in ("", *wanted.extras))
                if not needed.marker or any(map(needed.marker.evaluate, extras)):
                    waiting.append(needed)
    return [found[name] for name in sorted(found)]
