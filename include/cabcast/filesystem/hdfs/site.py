"""Where this machine's Hadoop is, and what its site files say."""

import getpass
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from cabcast.core.errors import CabcastError

_HTTP_PORT, _HTTPS_PORT = 9870, 9871
_PORT = re.compile(r":\d+$")
_XINCLUDE = "{http://www.w3.org/2001/XInclude}"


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
    """The settings in NAME-site.xml and the files that it includes; none if there is none."""
    folder = find_site_folder()
    file = folder / f"{name}-site.xml" if folder else None
    if file is None or not file.exists():
        return {}
    try:
        site = dict(_read_properties(ElementTree.parse(file).getroot(), file))
    except (SyntaxError, OSError, RecursionError) as error:
        raise CabcastError(f"{file} cannot be read as XML ({error}). Mend it.") from None
    return {
        name: re.sub(r"\$\{([^}]+)\}", lambda used: site.get(used[1], used[0]), value)
        for name, value in site.items()
    }


def read_umask() -> int:
    """The cluster's umask, which WebHDFS leaves to its clients. One in letters counts as 077."""
    text = read_site("core").get("fs.permissions.umask-mode", "022")
    return int(text, 8) if text.isdecimal() else 0o077


def find_webhdfs(scheme: str, hosts: str) -> tuple[str, bool]:
    """The address of WebHDFS for a URL's scheme and hosts, and whether it speaks TLS."""
    if scheme != "hdfs" and _PORT.search(hosts) and "," not in hosts:
        return hosts, scheme == "swebhdfs"
    site, default = read_site("hdfs"), _read_default_namenode()
    if not hosts and not default:
        raise CabcastError(
            "No Hadoop configuration names a default HDFS. Run `make hadoop-up`, set "
            f"HADOOP_CONF_DIR, or give the store as webhdfs://HOST:{_HTTP_PORT}/PATH."
        )
    offers_tls = "HTTPS" in site.get("dfs.http.policy", "").upper()
    is_tls = scheme == "swebhdfs" or (scheme == "hdfs" and offers_tls)
    setting = f"dfs.namenode.{'https' if is_tls else 'http'}-address"
    usual = f":{_HTTPS_PORT if is_tls else _HTTP_PORT}"
    named = hosts or default
    host = _PORT.sub("", named)

    if namenodes := site.get(f"dfs.ha.namenodes.{host}"):
        addresses = [
            _join(
                site.get(f"dfs.namenode.rpc-address.{host}.{namenode}", ""),
                site.get(f"{setting}.{host}.{namenode}", usual),
            )
            for namenode in namenodes.replace(",", " ").split()
        ]
    elif scheme != "hdfs" and hosts:
        addresses = [each if _PORT.search(each) else each + usual for each in hosts.split(",")]
    else:
        web = f"{host}:{site.get(setting, usual).rpartition(':')[2]}"
        addresses = [web if named in (default, _PORT.sub("", default), web) else host + usual]
    return ",".join(addresses), is_tls


def is_default_cluster(address: str) -> bool:
    return bool(_read_default_namenode()) and any(
        is_same_cluster(address, find_webhdfs(scheme, "")[0]) for scheme in ("webhdfs", "swebhdfs")
    )


def is_same_cluster(*addresses: str) -> bool:
    """Whether they share a NameNode."""
    namenodes = (set(each.replace("127.0.0.1", "localhost").split(",")) for each in addresses)
    return bool(set.intersection(*namenodes))


def _read_default_namenode() -> str:
    found = re.match(r"hdfs://([^/]+)", read_site("core").get("fs.defaultFS", ""))
    return found[1] if found else ""


def _join(rpc_address: str, web_address: str) -> str:
    """A NameNode that listens on every interface is reached by the host of its RPC address."""
    host, _, port = web_address.rpartition(":")
    return f"{_PORT.sub('', rpc_address) if host in ('', '0.0.0.0') else host}:{port}"


def _read_properties(element: ElementTree.Element, file: Path) -> Iterator[tuple[str, str]]:
    """Follows XIncludes itself, because the standard library ignores their fallbacks."""
    if element.tag == "property":
        yield _read_field(element, "name"), _read_field(element, "value")
    elif element.tag == f"{_XINCLUDE}include":
        included = file.parent / element.get("href", "").removeprefix("file:")
        fallback = element.find(f"{_XINCLUDE}fallback")
        if fallback is not None and not included.exists():
            yield from _read_properties(fallback, file)
        else:
            yield from _read_properties(ElementTree.parse(included).getroot(), included)
    else:
        for child in element:
            yield from _read_properties(child, file)


def _read_field(entry: ElementTree.Element, name: str) -> str:
    return (entry.get(name) or entry.findtext(name) or "").strip()
