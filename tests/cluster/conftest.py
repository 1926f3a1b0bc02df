import os
from pathlib import Path
from unittest import mock

import pytest

from tests.support.hdfs import hdfs_folder


@pytest.fixture(scope="session")
def nodes():
    """The cluster, with this process set up as docs/hadoop.md tells a user to."""
    if "CABCAST_CLUSTER_FOLDER" not in os.environ:
        pytest.skip("it needs its network: use `make test-cluster`")
    from tests.cluster.nodes import HOME, FourNodes

    made = FourNodes(Path(os.environ["CABCAST_CLUSTER_FOLDER"]))
    made.start_all()
    settings = {
        "HADOOP_HOME": str(HOME),
        "HADOOP_CONF_DIR": str(made.folder / "site"),
        "KRB5_CLIENT_KTNAME": str(made.folder / "driver/ana.keytab"),
        "CABCAST_HADOOP_CA": str(made.ca),
        "CABCAST_HADOOP_SETTINGS": "mapreduce.job.maps=5",
    }
    with mock.patch.dict(os.environ, settings):
        yield made  # The network's script ends all that runs in it.


@pytest.fixture
def folder(nodes):
    with hdfs_folder() as made:
        yield made
