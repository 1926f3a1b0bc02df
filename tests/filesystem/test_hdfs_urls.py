"""What needs no cluster: URLs, and servers that are not a working HDFS."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs import client


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    (tmp_path / "core-site.xml").write_text(
        "<configuration><property><name>fs.defaultFS</name>"
        "<value> hdfs://master:9000/ </value></property></configuration>"
    )
    (tmp_path / "hdfs-site.xml").write_text(
        '<configuration><property name="dfs.namenode.http-address" value="0.0.0.0:50070"/>'
        '<property name="dfs.ha.namenodes.pair" value="one,two"/></configuration>'
    )
    return tmp_path


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("webhdfs://nn:14000/a/b/", "webhdfs://nn:14000/a/b"),
        ("WebHDFS://nn", "webhdfs://nn:9870/"),
        ("webhdfs://ana@nn//a/./b/../c", "webhdfs://ana@nn:9870/a/c"),
        ("webhdfs://[::1]:1/a b%20#?", "webhdfs://[::1]:1/a b%20#?"),
        ("hdfs:///a", "webhdfs://master:50070/a"),
        ("hdfs://master/a", "webhdfs://master:50070/a"),
        ("hdfs://master:9000/a", "webhdfs://master:50070/a"),
        ("hdfs://master:50070/a", "webhdfs://master:50070/a"),
        ("hdfs://other:8020/a", "webhdfs://other:9870/a"),
    ],
)
def test_urls_as_users_type_them(typed, meant):
    assert str(locate(typed)) == meant
    assert locate(meant) == locate(typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("s3://bucket/a", "neither a local path nor an HDFS URL"),
        ("webhdfs://nn:port/a", "neither a local path nor an HDFS URL"),
        ("hdfs://pair/a", "high-availability"),
    ],
)
def test_other_urls_are_refused(typed, cause):
    with pytest.raises(CabcastError, match=cause):
        locate(typed)


def test_a_url_without_a_host_needs_a_configuration(site):
    (site / "core-site.xml").unlink()
    with pytest.raises(CabcastError, match="HADOOP_CONF_DIR"):
        locate("hdfs:///a")


def test_a_closed_port_is_reported_as_down(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        result = cli("--store", f"webhdfs://{address}/store", "status", fails=True)
    assert f"HDFS is down or out of reach: {address}" in result.output


def test_a_silent_server_is_waited_for_only_once(monkeypatch):
    assert client.CONNECT_SECONDS + client.ANSWER_SECONDS < 30
    monkeypatch.setattr(client, "ANSWER_SECONDS", 0.1)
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
def test_another_kind_of_server_is_not_taken_for_an_empty_store(cli, status, cause):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"webhdfs://127.0.0.1:{server.server_port}/store"
        assert cause in cli("--store", url, "status", fails=True).output
