"""A folder of its own for each test on HDFS."""

import uuid
from contextlib import contextmanager

from cabcast.files import locate


@contextmanager
def hdfs_folder():
    folder = locate(f"hdfs:///tmp/cabcast-test-{uuid.uuid4().hex}")
    try:
        yield folder
    finally:
        folder.remove()
