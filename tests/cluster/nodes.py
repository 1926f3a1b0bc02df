"""The daemons of the four nodes. The tests do a failover controller's part: no ZooKeeper runs."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil

from tests.cluster import site
from tests.cluster.site import CHECKOUT, HOME, MASTERS, NODES, WORKERS, name_host
from tests.support.hdfs import wait_until

PATIENCE_SECONDS = 600
# Each daemon's main class, and the port that it opens last.
DAEMONS = {
    "namenode": ("org.apache.hadoop.hdfs.server.namenode.NameNode", 8020),
    "datanode": ("org.apache.hadoop.hdfs.server.datanode.DataNode", 9867),
    "resourcemanager": ("org.apache.hadoop.yarn.server.resourcemanager.ResourceManager", 8033),
    "nodemanager": ("org.apache.hadoop.yarn.server.nodemanager.NodeManager", 8044),
}
ADMINS = {
    "namenode": "org.apache.hadoop.hdfs.tools.DFSHAAdmin",
    "resourcemanager": "org.apache.hadoop.yarn.client.cli.RMAdminCLI",
}
WORKER_DAEMONS = ("datanode", "nodemanager")


class FourNodes:
    def __init__(self, folder):
        self.folder, self.ca = folder, folder / "driver/ca.pem"
        self.processes, self.active = {}, {}

    def start_all(self):
        site.make_realm(self.folder)
        site.make_certificates(self.folder)
        site.write_site(self.folder)
        for name in (*NODES, "shared/data/edits"):
            (self.folder / name).mkdir(parents=True)
        kdc = [CHECKOUT / "hadoop/realm", self.folder / "realm", "serve"]
        self.processes["driver", "kdc"] = subprocess.Popen(kdc, stderr=subprocess.DEVNULL)
        self.administer(DAEMONS["namenode"][0], "-format", "-nonInteractive")
        shutil.copytree(self.folder / "node1/data", self.folder / "node2/data")
        self.start(MASTERS, ADMINS)
        for daemon in ADMINS:
            self.promote(daemon, MASTERS[0])
        self.start(WORKERS, WORKER_DAEMONS)
        self.administer("fs", "-mkdir", "-p", "/user/ana", "/tmp")
        self.administer("fs", "-chown", "ana", "/user/ana", "/tmp")

    def start(self, nodes, daemons):
        wanted = [(node, daemon) for node in nodes for daemon in daemons]
        for node, daemon in wanted:
            with (self.folder / node / f"{daemon}.log").open("ab") as log:
                self.processes[node, daemon] = self._launch(node, [DAEMONS[daemon][0]], log)
        wait_until(lambda: all(self._is_listening(*each) for each in wanted), PATIENCE_SECONDS)

    def administer(self, *arguments, node=MASTERS[0]):
        """Run one of Hadoop's commands as its superuser."""
        command = self._launch(node, arguments, subprocess.PIPE)
        said = command.communicate()[0].decode()
        assert command.returncode == 0, said
        return said

    def promote(self, daemon, node):
        self.administer(ADMINS[daemon], "-transitionToActive", "--forceactive", node)
        self.active[daemon] = node

    def kill_active(self, daemon):
        """Gives the node of the dead master, and that of its standby."""
        node = self.active.pop(daemon)
        self.processes[node, daemon].kill()
        self.processes[node, daemon].wait()
        return node, next(other for other in MASTERS if other != node)

    def kill_worker(self, node):
        """Its DataNode, its NodeManager and all their tasks."""
        masters = {self.processes[node, daemon].pid for daemon in ADMINS if node in MASTERS}
        for pid in self.list_commands(node).keys() - masters:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def list_commands(self, node):
        namespace = f"{os.environ['CABCAST_CLUSTER_NETWORK']}-{node}"
        commands = {}
        for pid in map(int, subprocess.check_output(["ip", "netns", "pids", namespace]).split()):
            with contextlib.suppress(psutil.Error):
                commands[pid] = " ".join(psutil.Process(pid).cmdline())
        return commands

    def list_task_nodes(self, application):
        """Where its map and reduce tasks ran. A job's first container is its master."""
        logs = self.folder.glob(f"*/tasks/{application}/container_*")
        return {log.parents[2].name for log in logs if not log.name.endswith("_000001")}

    def enter(self, node):
        return [Path(__file__).with_name("network"), "enter", node]

    def _launch(self, node, arguments, output):
        # TLS is many times slower without the JVM's second compiler.
        compiler = "-XX:TieredStopAtLevel=4" if DAEMONS["datanode"][0] in arguments else ""
        environment = {
            **{name: value for name, value in os.environ.items() if "CLUSTER" in name},
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "JAVA_HOME": HOME / "jdk",
            "HADOOP_CONF_DIR": self.folder / "site",
            "HADOOP_OPTS": f"-Xmx384m -Dnode.folder={self.folder / node} {compiler}",
            "KRB5KEYTAB": self.folder / "realm/daemon.keytab",
            "KRB5PRINCIPAL": f"hadoop/{name_host(node)}",
        }
        command = [*self.enter(node), HOME / "bin/hadoop", *arguments]
        return subprocess.Popen(
            command,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def _is_listening(self, node, daemon):
        assert self.processes[node, daemon].poll() is None, f"see {self.folder / node}"
        with socket.socket() as line:
            return line.connect_ex((name_host(node), DAEMONS[daemon][1])) == 0
