"""URLs, and what the cluster's configuration makes of them."""

import base64
import socket

import pytest

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs.access import find_access, read_job_token


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    (tmp_path / "core-site.xml").write_text(
        "<configuration><property><name>fs.defaultFS</name>"
        "<value> hdfs://master:9000/ </value></property></configuration>"
    )
    (tmp_path / "hdfs-site.xml").write_text(
        '<configuration><property name="dfs.namenode.http-address" value="0.0.0.0:50070"/>'
        '<i:include xmlns:i="http://www.w3.org/2001/XInclude" href="pair.xml"/></configuration>'
    )
    (tmp_path / "pair.xml").write_text(
        '<configuration><property name="dfs.ha.namenodes.pair" value="one, two"/>'
        '<property name="first" value="a.example"/>'
        '<property name="dfs.namenode.http-address.pair.one" value="${first}:1"/>'
        '<property name="dfs.namenode.https-address.pair.one" value="${first}:3"/>'
        '<property name="dfs.namenode.rpc-address.pair.two" value="b.example:8020"/>'
        '<property name="dfs.namenode.http-address.pair.two" value="0.0.0.0:2"/></configuration>'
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
        ("swebhdfs://nn/a", "swebhdfs://nn:9871/a"),
        ("webhdfs://ana@one,two:1/a", "webhdfs://ana@one:9870,two:1/a"),
        ("hdfs://pair/a", "webhdfs://a.example:1,b.example:2/a"),
        ("swebhdfs://pair/a", "swebhdfs://a.example:3,b.example:9871/a"),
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
    ],
)
def test_other_urls_are_refused(typed, cause):
    with pytest.raises(CabcastError, match=cause):
        locate(typed)


def test_tls_is_used_where_the_cluster_offers_it(site):
    (site / "pair.xml").write_text('<property name="dfs.http.policy" value="HTTP_AND_HTTPS"/>')
    assert str(locate("hdfs:///a")) == "swebhdfs://master:9871/a"


def test_the_sites_keytab_is_for_its_own_cluster_however_that_is_named(site, monkeypatch):
    monkeypatch.delenv("KRB5_CLIENT_KTNAME", raising=False)
    (site / "core-site.xml").write_text('<property name="fs.defaultFS" value="hdfs://pair"/>')
    (site / "client.keytab").touch()
    for address in ("b.example:2,a.example:1", "a.example:3"):
        assert find_access(address).keytab == str(site / "client.keytab")
    assert find_access("other:9870").keytab is None


def test_a_url_without_a_host_needs_a_configuration(site):
    (site / "core-site.xml").unlink()
    with pytest.raises(CabcastError, match="HADOOP_CONF_DIR"):
        locate("hdfs:///a")


def include(href, fallback=""):
    return (
        f'<i:include xmlns:i="http://www.w3.org/2001/XInclude" href="{href}">{fallback}</i:include>'
    )


def test_a_missing_include_is_an_error_only_without_a_fallback(site):
    default = '<property name="fs.defaultFS" value="hdfs://{}"/>'.format
    fallback = f"<i:fallback>{default('spare')}</i:fallback>"
    core = site / "core-site.xml"
    core.write_text(f"<c>{default('master')}{include('extra.xml', '<i:fallback/>')}</c>")
    assert str(locate("hdfs:///a")) == "webhdfs://master:50070/a"
    core.write_text(f"<c>{include('extra.xml')}</c>")
    with pytest.raises(CabcastError, match=r"extra\.xml"):
        locate("hdfs:///a")
    core.write_text(f"<c>{include((site / 'extra.xml').as_uri(), fallback)}</c>")
    assert str(locate("hdfs:///a")) == "webhdfs://spare:50070/a"
    (site / "extra.xml").write_text(default("extra"))
    assert str(locate("hdfs:///a")) == "webhdfs://extra:50070/a"


@pytest.mark.parametrize(
    ("address", "password"),
    [("b.example:2,a.example:1", b"pair"), ("localhost:9870", b"single"), ("nn:9870", b"first")],
)
def test_a_task_takes_the_token_of_the_service_that_it_calls(site, monkeypatch, address, password):
    def write(*fields):
        return b"".join(bytes([len(field)]) + field for field in fields)

    services = {b"first": b"ha-hdfs:logs", b"pair": b"ha-hdfs:pair", b"single": b"127.0.0.1:8020"}
    tokens = {p: write(b"id", p, b"HDFS_DELEGATION_TOKEN", s) for p, s in services.items()}
    entries = b"".join(write(services[p]) + token for p, token in tokens.items())
    (site / "tokens").write_bytes(b"HDTS\0\3" + entries + b"\0")
    monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(site / "tokens"))
    monkeypatch.setattr(socket, "gethostbyname", lambda h: h.replace("localhost", "127.0.0.1"))
    assert base64.urlsafe_b64decode(read_job_token(address) + "==") == tokens[password]
