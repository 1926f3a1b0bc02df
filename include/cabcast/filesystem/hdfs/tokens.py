"""The HDFS delegation token that YARN gives each task, renews, and cancels when the job ends."""

import base64
import io
import os
from pathlib import Path

# Hadoop's Credentials, as Writables: a count, then for each token an alias and four fields.
_HEADER = b"HDTS\0"
_HDFS_KIND = b"HDFS_DELEGATION_TOKEN"


def read_job_token() -> str | None:
    """The token as WebHDFS takes it, if this process is a task on a secured cluster."""
    file = os.environ.get("HADOOP_TOKEN_FILE_LOCATION")
    content = Path(file).read_bytes() if file else b""
    if not content.startswith(_HEADER):
        return None
    stream = io.BytesIO(content)
    stream.seek(len(_HEADER))
    for _ in range(_read_count(stream)):
        _read_field(stream)
        start = stream.tell()
        _identifier, _password, kind, _service = (_read_field(stream) for _ in range(4))
        if kind == _HDFS_KIND:
            return base64.urlsafe_b64encode(content[start : stream.tell()]).decode().rstrip("=")
    return None


def _read_field(stream: io.BytesIO) -> bytes:
    return stream.read(_read_count(stream))


def _read_count(stream: io.BytesIO) -> int:
    """A vint of WritableUtils: one byte up to 127, else a byte that says how many follow."""
    first = int.from_bytes(stream.read(1), signed=True)
    return first if first >= 0 else int.from_bytes(stream.read(-112 - first))
