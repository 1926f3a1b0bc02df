"""Who gets into the cluster, and what the others are told."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cabcast.filesystem import locate
from cabcast.filesystem.hdfs.access import find_access, negotiate
from cabcast.filesystem.hdfs.site import find_hadoop, find_site_folder
from tests.support.hdfs import run_hadoop
from tests.support.logs import save, simulate_log

CHECKOUT = Path(__file__).parents[2]

pytestmark = pytest.mark.hadoop


@pytest.fixture
def realm():
    return (find_site_folder() / "client.keytab").resolve().parent


@pytest.fixture
def guest(tmp_path, realm):
    """Runs a command with the cluster's configuration, but without its owner's keytab."""
    site = shutil.copytree(find_site_folder(), tmp_path / "site")
    (site / "client.keytab").unlink()
    subprocess.run([CHECKOUT / "hadoop/realm", realm, "add", "ben.keytab", "ben"], check=True)
    usual = {
        "HADOOP_CONF_DIR": str(site),
        "KRB5_CONFIG": str(site / "krb5.conf"),
        "KRB5CCNAME": str(tmp_path / "ticket"),
        "KRB5_CLIENT_KTNAME": "",
    }

    def run(*command, **variables):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(list(map(str, command)), env=os.environ | usual | variables, **output)

    return run


def cabcast_on(store):
    return sys.executable, "-m", "cabcast", "--store", store


def test_a_ticket_lets_its_holder_in_until_it_expires(guest, folder, realm):
    kinit = [find_hadoop().resolve().parents[1] / "kerberos/usr/bin/kinit", "-kt"]
    kinit += [realm / "ben.keytab", "ben"]
    assert "asks for a Kerberos ticket" in guest(*cabcast_on(folder), "status").stdout
    assert "cannot authenticate" in guest(find_hadoop(), "fs", "-ls", "/").stdout

    guest(*kinit)
    assert guest(*cabcast_on(folder), "status").returncode == 0
    posing = f"webhdfs://ana@{folder.address}{folder.path}"
    assert "ana, but Kerberos has logged in ben" in guest(*cabcast_on(posing), "status").stdout

    guest(*kinit, "-l", "1s")
    time.sleep(2)
    assert "ticket has expired. Run `kinit`" in guest(*cabcast_on(folder), "status").stdout


def test_a_keytab_that_gives_no_ticket_is_named(guest, folder):
    said = guest(*cabcast_on(folder), "status", KRB5_CLIENT_KTNAME="/no/such.keytab").stdout
    assert "no ticket for the keytab /no/such.keytab" in said


def test_a_process_that_outlives_its_token_logs_in_again(folder):
    (folder / "file").write_bytes(b"content")
    session = folder._client._session
    first, login = session._token, negotiate("localhost", find_access(folder.address))
    url = f"http://{folder.address}/webhdfs/v1/?op=CANCELDELEGATIONTOKEN&token={first}"
    session.send("PUT", url, 10, headers={"Authorization": login})

    assert (folder / "file").read_bytes() == b"content"
    assert session._token != first


def test_two_users_share_a_store_whose_default_acl_admits_both(cli, guest, folder, realm, tmp_path):
    first, second = (
        save(simulate_log(*days), tmp_path / f"{days[0]}.csv")
        for days in (("2024-01-01", "2024-01-09"), ("2024-01-09", "2024-01-16"))
    )
    (folder / "readme").write_bytes(b"")
    owner = folder.make_private_folder(".cabcast").parent.name
    acl = f"user:ben:rwx,default:user:ben:rwx,default:user:{owner}:rwx,default:other::---"
    run_hadoop("fs", "-setfacl", "-m", acl, folder.path)
    cli("--store", folder / "store", "ingest", first)

    ben = {"KRB5_CLIENT_KTNAME": str(realm / "ben.keytab")}
    done = guest(*cabcast_on(folder / "store"), "ingest", second, **ben)

    assert done.returncode == 0, done.stdout
    cli("ingest", first, second)
    assert cli("--store", folder / "store", "demand").stdout == cli("demand").stdout
    jobs = locate(f"hdfs:///user/{owner}/.cabcast/job")
    assert "Permission denied" in guest(*cabcast_on(jobs), "status", **ben).stdout


def test_no_other_local_user_can_read_the_keys_the_data_or_the_logs(realm):
    for secret in (realm, realm.parent / "data", realm.parent / "logs"):
        assert secret.stat().st_mode & 0o077 == 0
