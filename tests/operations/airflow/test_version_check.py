import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cabcast import CabcastError

CHECKOUT = Path(__file__).parents[3]
CHECK = "cabcast.operations.airflow.version_check"


@pytest.mark.parametrize("version", ["2.10.5", "3.2.0rc1"])
def test_each_file_that_airflow_loads_names_the_version_that_it_needs(monkeypatch, version):
    monkeypatch.setitem(sys.modules, "airflow", SimpleNamespace(__version__=version))
    monkeypatch.delitem(sys.modules, CHECK, raising=False)
    files = [*CHECKOUT.glob("dags/*.py"), *CHECKOUT.glob("plugins/*.py")]
    assert len(files) == 6
    for file in files:
        with pytest.raises(CabcastError, match=f"need Airflow 3.3 or later, and this is {version}"):
            runpy.run_path(file)
