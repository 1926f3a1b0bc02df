"""What the tests on HDFS and YARN share."""

import json
import subprocess
import time
import uuid
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs import lock
from cabcast.filesystem.hdfs.access import find_access, negotiate
from cabcast.filesystem.hdfs.site import find_hadoop, read_site


@contextmanager
def hdfs_folder():
    folder = locate(f"hdfs:///tmp/cabcast-test-{uuid.uuid4().hex}")
    try:
        yield folder
    finally:
        folder.remove()


def run_hadoop(*arguments):
    return subprocess.run([find_hadoop(), *map(str, arguments)], check=True, capture_output=True)


def list_applications(name):
    """The YARN applications whose name holds `name`, oldest first."""
    address = read_site("yarn")["yarn.resourcemanager.webapp.address"]
    login = negotiate(address.partition(":")[0], find_access(locate("hdfs:///").address))
    request = Request(f"http://{address}/ws/v1/cluster/apps", headers={"Authorization": login})
    with build_opener(ProxyHandler({})).open(request) as reply:
        found = (json.load(reply)["apps"] or {}).get("app", [])
    return sorted((app for app in found if name in app["name"]), key=lambda app: app["id"])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def hold_then_publish(url, pipe):
    lock.STALE_SECONDS = 2
    with (locate(url) / "lock").locked():
        pipe.send("holding")
        pipe.recv()
        for step in (lambda file: file.write_bytes(b"late"), lambda file: file.remove()):
            try:
                step(locate(url) / "file")
                pipe.send("done")
            except CabcastError as error:
                pipe.send(str(error))
