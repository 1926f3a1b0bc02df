"""The four nodes' configuration: Kerberos, TLS and two of each master. Memory, replication and
the handling of failed DataNodes are left at Hadoop's defaults."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

CHECKOUT = Path(__file__).parents[2]
HOME = CHECKOUT / ".services/hadoop"
NODES = ("node1", "node2", "node3", "node4")
MASTERS, WORKERS = NODES[:2], NODES[1:]
PASSWORD = "for-this-test"


def name_host(node):
    return f"{node}.cabcast.test"


def make_realm(folder):
    def realm(*arguments):
        subprocess.run([CHECKOUT / "hadoop/realm", folder / "realm", *arguments], check=True)

    realm("configure", f"{name_host('driver')}:8750")
    daemons = [f"{kind}/{name_host(node)}" for kind in ("hadoop", "HTTP") for node in NODES]
    realm("add", "daemon.keytab", *daemons)
    realm("add", "../driver/ana.keytab", "ana")


def make_certificates(folder):
    names = ",".join(f"DNS:{name_host(node)}" for node in NODES)
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
    for command in (
        f"{request} -subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        f"{request} -subj /CN=nodes -keyout nodes.key -out nodes.pem -CA ca.pem -CAkey ca.key"
        f" -addext subjectAltName={names} -addext basicConstraints=CA:false",
        f"openssl pkcs12 -export -in nodes.pem -inkey nodes.key -out ../nodes.p12"
        f" -passout pass:{PASSWORD}",
        f"{HOME}/jdk/bin/keytool -importcert -noprompt -file ca.pem -keystore ../ca.p12"
        f" -storepass {PASSWORD}",
    ):
        subprocess.run(command.split(), cwd=folder / "driver", check=True, capture_output=True)


def write_site(folder):
    site = folder / "site"
    site.mkdir()
    for name in ("capacity-scheduler.xml", "log4j.properties"):
        shutil.copy(CHECKOUT / "hadoop/conf" / name, site)
    with (site / "log4j.properties").open("a") as file:
        file.write("log4j.logger.datanode.webhdfs=INFO\n")  # Who reads from each DataNode.
    shutil.copy(folder / "realm/krb5.conf", site)
    for name, settings in choose_settings(folder).items():
        root = ElementTree.Element("configuration")
        for setting, value in settings.items():
            entry = ElementTree.SubElement(root, "property")
            is_final = setting == "hadoop.http.filter.initializers"
            for tag, text in {"name": setting, "value": value, "final": is_final}.items():
                ElementTree.SubElement(entry, tag).text = str(text).replace("True", "true")
        ElementTree.ElementTree(root).write(site / f"{name}.xml")


def choose_settings(folder):
    keytab, daemon = folder / "realm/daemon.keytab", "hadoop/_HOST@CABCAST.TEST"
    java = (
        f"@{HOME}/java.options -cp {HOME}/hadoop.jar:$CLASSPATH"
        " -Djava.security.krb5.conf=$HADOOP_CONF_DIR/krb5.conf"
    )
    core = {
        "fs.defaultFS": "hdfs://pair",
        "fs.AbstractFileSystem.file.impl": "cabcast.ForklessFs",
        "hadoop.tmp.dir": "${node.folder}/data",
        "hadoop.user.group.static.mapping.overrides": "ana=ana;hadoop=hadoop",
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": "privacy",
        "hadoop.http.filter.initializers": (
            "org.apache.hadoop.security.AuthenticationFilterInitializer"
        ),
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": "*",
        "hadoop.http.authentication.kerberos.keytab": keytab,
        "hadoop.http.authentication.signature.secret.file": folder / "realm/cookie-key",
    }
    hdfs = {
        "dfs.nameservices": "pair",
        "dfs.ha.namenodes.pair": ",".join(MASTERS),
        "dfs.client.failover.proxy.provider.pair": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
        "dfs.namenode.shared.edits.dir": (folder / "shared/data/edits").as_uri(),
        "dfs.namenode.safemode.extension": 0,
        "dfs.http.policy": "HTTPS_ONLY",
        "dfs.block.access.token.enable": True,
        "dfs.data.transfer.protection": "authentication",
    }
    yarn = {
        "yarn.http.policy": "HTTPS_ONLY",
        "yarn.resourcemanager.cluster-id": "pair",
        "yarn.resourcemanager.ha.enabled": True,
        "yarn.resourcemanager.ha.rm-ids": ",".join(MASTERS),
        "yarn.resourcemanager.ha.automatic-failover.enabled": False,
        "yarn.resourcemanager.recovery.enabled": True,
        "yarn.resourcemanager.fs.state-store.uri": (folder / "shared/data/yarn").as_uri(),
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.log-dirs": "${node.folder}/tasks",
        # Room for two maps, so that a job needs all the workers.
        "yarn.nodemanager.resource.memory-mb": 4096,
        "yarn.nodemanager.disk-health-checker.enable": False,
        # By default it takes minutes to give a node up, or to try the other ResourceManager.
        "yarn.nm.liveness-monitor.expiry-interval-ms": 30_000,
        "yarn.client.nodemanager-connect.max-wait-ms": 10_000,
        "yarn.resourcemanager.connect.retry-interval.ms": 500,
    }
    for role in ("namenode", "datanode"):
        hdfs |= {f"dfs.{role}.kerberos.principal": daemon, f"dfs.{role}.keytab.file": keytab}
    for role in ("resourcemanager", "nodemanager"):
        yarn |= {f"yarn.{role}.principal": daemon, f"yarn.{role}.keytab": keytab}
    for node in MASTERS:
        hdfs[f"dfs.namenode.rpc-address.pair.{node}"] = f"{name_host(node)}:8020"
        hdfs[f"dfs.namenode.https-address.pair.{node}"] = f"{name_host(node)}:9871"
        yarn[f"yarn.resourcemanager.hostname.{node}"] = name_host(node)
        yarn[f"yarn.resourcemanager.webapp.https.address.{node}"] = f"{name_host(node)}:8090"
    mapred = {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": "$HADOOP_CONF_DIR",
        "mapreduce.jobhistory.address": "localhost:0",
        "yarn.app.mapreduce.am.command-opts": f"{java} -Xmx1024m",
        "mapreduce.map.java.opts": java,
        "mapreduce.reduce.java.opts": java,
    }
    stores = {
        f"ssl.{side}.{store}.{field}": value
        for side in ("client", "server")
        for store, file in {"keystore": "nodes.p12", "truststore": "ca.p12"}.items()
        for field, value in {"location": folder / file, "password": PASSWORD}.items()
    }
    sites = {"core-site": core, "hdfs-site": hdfs, "yarn-site": yarn, "mapred-site": mapred}
    return sites | {"ssl-server": stores, "ssl-client": stores}
