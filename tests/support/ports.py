"""What the ports of a cluster that the tests started say to a caller with no ticket."""

import contextlib
import getpass
import http.client
import re
import socket
import ssl
import subprocess
from pathlib import Path

from cabcast.filesystem.hdfs.site import read_site

# The first bytes of Hadoop's RPC, version 9, from a caller who only states a name.
PLAIN_RPC = b"hrpc\x09\x00\x00"
PATIENCE_SECONDS = 60


def list_listeners(state, enter=()):
    """The main class, host and port of each socket that a JVM of that state folder listens on."""
    table = subprocess.check_output([*enter, "ss", "-Hltunp"], text=True)
    for host, port, pid in re.findall(r'(\S+):(\d+) +\S+ +users:\(\("java",pid=(\d+)', table):
        with contextlib.suppress(FileNotFoundError):
            command = Path("/proc", pid, "cmdline").read_text()
            if f"{state}/" in command:
                main = re.search(r"\0org\.apache\.hadoop\.[\w.]+\.(\w+)\0", command)[1]
                yield main, host, int(port)


def check_refusals(list_ports, file, ca=None):
    """Each port asks for a login. Gives the main class and the host of each."""
    namenode = read_site("core")["fs.defaultFS"].removeprefix("hdfs://")
    read = f"/webhdfs/v1{file.path}?op=OPEN&namenoderpcaddress={namenode}&offset=0&"
    pages = [f"{page}user.name={getpass.getuser()}" for page in ("/conf?", "/logs/?", read)]
    answers = {}
    for main, host, port in set(list_ports()):
        # Pipes takes one caller, its own Python, and has taken it.
        if main == "YarnChild" or b"SIMPLE authentication is not enabled" in greet(host, port):
            statuses = {401}
        else:
            statuses = {ask(host, port, page, tls) for page in pages for tls in {None, ca}}
        answers[main, host, port] = statuses - {None}
    # An earlier job's application master may have ended meanwhile.
    answers = {port: answers[port] for port in answers.keys() & set(list_ports())}
    assert set().union(*answers.values()) <= {400, 401, 403}, answers
    # A DataNode's port for blocks speaks neither HTTP nor RPC, and hangs up on both.
    silent = sorted(listener[:2] for listener, statuses in answers.items() if not statuses)
    assert silent == sorted({port[:2] for port in answers if port[0] == "DataNode"}), answers
    return {listener[:2] for listener in answers}


def greet(host, port):
    with contextlib.suppress(OSError), socket.create_connection((host, port)) as line:
        line.settimeout(PATIENCE_SECONDS)
        line.sendall(PLAIN_RPC)
        line.shutdown(socket.SHUT_WR)
        return line.recv(1000)
    return b""


def ask(host, port, page, ca):
    """The status of the reply, if there is one."""
    if ca:
        context = ssl.create_default_context(cafile=ca)
        line = http.client.HTTPSConnection(host, port, timeout=3, context=context)
    else:
        line = http.client.HTTPConnection(host, port)
    with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(line):
        line.connect()
        line.sock.settimeout(PATIENCE_SECONDS)
        line.request("GET", page)
        return line.getresponse().status
    return None
