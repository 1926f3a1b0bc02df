import pytest

import cabcast


@pytest.fixture
def store(tmp_path):
    return cabcast.Store(tmp_path / "store")
