import pytest

from cabcast.engine.hadoop import HadoopEngine
from tests.support.hdfs import hdfs_folder


@pytest.fixture
def folder():
    with hdfs_folder() as made:
        yield made


@pytest.fixture
def engine(folder):
    return HadoopEngine(folder)
