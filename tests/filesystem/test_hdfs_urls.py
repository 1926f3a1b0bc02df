"""URLs, and what the cluster's configuration makes of them."""

import pytest

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs.access import find_access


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
