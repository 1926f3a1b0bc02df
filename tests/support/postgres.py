"""A real PostgreSQL from Debian's package, on a free port of loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.airflow import CHECKOUT

UNPACKED = CHECKOUT / ".services/postgres/usr"  # by `make test-airflow`
NOBODY = 65534


@contextmanager
def run_postgres():
    """Gives its URL. It refuses to run as root, and another user may not reach the checkout."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user, password = NOBODY if os.geteuid() == 0 else None, secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        skipped = shutil.ignore_patterns("bitcode", "locale", "man", "doc")
        shutil.copytree(UNPACKED, folder / "usr", symlinks=True, ignore=skipped)
        [programs] = folder.glob("usr/lib/postgresql/*/bin")
        (folder / "password").write_text(password)
        if user:
            os.chown(folder, user, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        login = ("--username=taxi", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        run("pg_ctl", "start", "--log=log", f"--options=-F -h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql://taxi:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
