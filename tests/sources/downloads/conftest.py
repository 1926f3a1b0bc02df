from tests.support.publishers import publishers  # noqa: F401
