"""Servers that are not a working NameNode. tests/hadoop and tests/cluster use real ones."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs import location, session
from tests.support.logs import save, simulate_log

FILE = 200, {"FileStatus": {"length": 7, "fileId": 1}}


def refusal(kind, status=403):
    return status, {"RemoteException": {"exception": kind, "message": "as it says"}}


@pytest.fixture
def serve():
    """Starts a server whose function turns a query into a status and a body. Gives its address."""

    def start(answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                status, body = answer(dict(parse_qsl(url.query), path=url.path))
                if isinstance(body, bytes):
                    kind = "application/octet-stream"
                elif isinstance(body, dict):
                    kind, body = "application/json", json.dumps(body).encode()
                else:
                    kind, body = "text/html", body.encode()
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(body)

            do_PUT = do_DELETE = do_GET  # noqa: N815

        server = servers.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return f"127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield start


def test_a_closed_port_is_reported_as_down(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        result = cli("--store", f"webhdfs://{address}/store", "status", fails=True)
    assert f"HDFS is down or out of reach: {address}" in result.output


def test_a_silent_server_is_waited_for_only_once(monkeypatch):
    assert session.CONNECT_SECONDS + session.ANSWER_SECONDS < 30
    monkeypatch.setattr(session, "ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with pytest.raises(CabcastError, match="HDFS is down"):
            locate(f"webhdfs://127.0.0.1:{silent.getsockname()[1]}/file").write_bytes(b"x")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize(
    ("status", "cause"), [(404, "HTTP port"), (200, "HTTP port"), (401, "Kerberos")]
)
def test_another_server_is_not_taken_for_an_empty_store(cli, serve, monkeypatch, status, cause):
    monkeypatch.setattr(session, "negotiate", lambda host, access: "Negotiate x")
    url = f"webhdfs://{serve(lambda query: (status, '<html>'))}/store"
    assert cause in cli("--store", url, "status", fails=True).output


def test_httpfs_is_refused_before_any_write(cli, serve, tmp_path):
    asked = set()

    def answer(query):
        asked.add(query["op"])
        if query["op"] == "RENAME":
            return 200, {"boolean": False}
        return refusal("FileNotFoundException", 404)

    export = save(simulate_log("2024-01-01", "2024-01-03"), tmp_path / "export.csv")
    result = cli("--store", f"webhdfs://{serve(answer)}/store", "ingest", export, fails=True)
    assert "is an HttpFS gateway" in result.stderr
    assert asked <= {"GETFILESTATUS", "LISTSTATUS", "OPEN", "RENAME"}


def test_a_rename_that_was_not_done_is_an_error(serve):
    replies = iter([refusal("FileNotFoundException", 404), (200, {"boolean": False})])
    folder = locate(f"webhdfs://{serve(lambda query: next(replies))}/")
    with pytest.raises(CabcastError, match="did not do RENAME"):
        (folder / "a").replace(folder / "b")


def test_a_standby_is_waited_for_only_if_it_is_one_of_several(serve, monkeypatch):
    monkeypatch.setattr(session, "_POLL_SECONDS", 0)
    standby = refusal("StandbyException")
    replies = iter([standby, standby, refusal("RetriableException"), FILE])
    first, second = serve(lambda query: standby), serve(lambda query: next(replies))
    with pytest.raises(CabcastError, match="name each NameNode"):
        locate(f"webhdfs://{second}/file").size()
    assert locate(f"webhdfs://{first},{second}/file").size() == 7
    monkeypatch.setattr(session, "FAILOVER_SECONDS", 0.05)
    with pytest.raises(CabcastError, match=r"No NameNode at .* is active"):
        locate(f"webhdfs://{first},{first}/file").size()


def test_a_certificate_is_trusted_only_through_the_users_ca(serve, tmp_path, monkeypatch):
    ca, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-out", ca, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ca, key)

    with pytest.raises(CabcastError, match=r"not trusted: self.signed .* CABCAST_HADOOP_CA"):
        locate(f"swebhdfs://{serve(lambda query: FILE, tls)}/file").size()
    monkeypatch.setenv("CABCAST_HADOOP_CA", str(ca))
    assert locate(f"swebhdfs://{serve(lambda query: FILE, tls)}/file").size() == 7


@pytest.mark.parametrize("has_default", [True, False])
def test_behind_a_router_an_inode_is_not_taken_for_the_file(serve, monkeypatch, has_default):
    monkeypatch.setattr(location, "_SMALL_FILE_BYTES", 0)
    ours = {"length": 4, "fileId": 16390, "modificationTime": 1}

    def answer(query):
        status, content = ours, b"ours"
        if "/.reserved/" in query["path"]:
            if not has_default:
                return refusal("IOException")
            status, content = ours | {"modificationTime": 2}, b"else"
        if query["op"] == "OPEN":
            return 200, content[int(query["offset"]) :]
        return 200, {"FileStatus": status}

    file = locate(f"webhdfs://{serve(answer)}/mount/file")
    with file.open() as reader:
        assert reader.read() == b"ours"
    with file.open() as reader:
        ours["fileId"] += 1
        with pytest.raises(FileNotFoundError, match="replaced"):
            reader.read()
