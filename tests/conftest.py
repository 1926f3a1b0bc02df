import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from benchmarks.real_data import DATA
from cabcast.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every service and file is there, so a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the real data is absent: put it in ../shared/data, or set CABCAST_DATA")
    return DATA


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `cabcast ARGS` in an empty folder, and checks that it ends as expected."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CABCAST_STORE", raising=False)
    monkeypatch.delenv("CABCAST_ENGINE", raising=False)

    def run(*args, fails=False, stdin=None):
        result = CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
