import pytest

from cabcast import Store
from tests.support.publishers import publishers  # noqa: F401


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")
