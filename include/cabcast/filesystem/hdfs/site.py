"""Where this machine's Hadoop is, and what its site files say."""

import getpass
import os
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

from cabcast.core.errors import CabcastError

WEBHDFS_PORT = 9870


def name_user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


def find_hadoop() -> Path | None:
    """The `hadoop` command: in HADOOP_HOME, else beside this Python, else on the PATH."""
    if home := os.environ.get("HADOOP_HOME"):
        found = shutil.which("hadoop", path=Path(home, "bin"))
    else:
        found = shutil.which("hadoop", path=Path(sys.executable).parent) or shutil.which("hadoop")
    return Path(found) if found else None


def find_site_folder() -> Path | None:
    if folder := os.environ.get("HADOOP_CONF_DIR"):
        return Path(folder)
    hadoop = find_hadoop()
    return hadoop.resolve().parents[1] / "etc" / "hadoop" if hadoop else None


def read_site(name: str) -> dict[str, str]:
    """The settings in NAME-site.xml; none if there is no such file."""
    folder = find_site_folder()
    if folder is None:
        return {}
    file = folder / f"{name}-site.xml"
    try:
        entries = ElementTree.parse(file).iter("property")
    except FileNotFoundError:
        return {}
    except ElementTree.ParseError as error:
        raise CabcastError(f"{file} is not valid XML ({error}). Mend it.") from None
    return {_read_field(entry, "name"): _read_field(entry, "value") for entry in entries}


def find_webhdfs(namenode: str) -> str:
    """The WebHDFS host:port of an hdfs:// URL's host[:port]. Empty means the default one."""
    default = re.match(r"hdfs://([^/]+)", read_site("core").get("fs.defaultFS", ""))
    if not namenode:
        if not default:
            raise CabcastError(
                "No Hadoop configuration names a default HDFS. Run `make hadoop-up`, set "
                f"HADOOP_CONF_DIR, or give the store as webhdfs://HOST:{WEBHDFS_PORT}/PATH."
            )
        namenode = default[1]
    host = re.sub(r":\d+$", "", namenode)
    site = read_site("hdfs")
    if f"dfs.ha.namenodes.{host}" in site:
        raise CabcastError(
            f"{host} is a high-availability name service, which WebHDFS cannot follow. Give the "
            "store as webhdfs://HOST:PORT/PATH, naming the active NameNode."
        )
    address = site.get("dfs.namenode.http-address", f":{WEBHDFS_PORT}")
    web_port = address.rpartition(":")[2]
    if default and namenode in (default[1], default[1].rpartition(":")[0], f"{host}:{web_port}"):
        return f"{host}:{web_port}"
    return f"{host}:{WEBHDFS_PORT}"


def _read_field(entry: ElementTree.Element, name: str) -> str:
    return (entry.get(name) or entry.findtext(name) or "").strip()
