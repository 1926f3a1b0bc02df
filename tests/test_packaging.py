"""cabcast installed outside the checkout."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
UV = Path(sys.executable).parent / "uv"

pytestmark = pytest.mark.slow


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_runs_from_a_wheel(tmp_path):
    run(UV, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT, folder=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    package = CHECKOUT / "include"
    sources = {
        str(file.relative_to(package))
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {"cabcast/__init__.pyi", "cabcast/py.typed"} <= sources
    assert not sources - set(zipfile.ZipFile(wheel).namelist())
    run(UV, "venv", "--python", sys.executable, "venv", folder=tmp_path)
    pins = ("--constraints", CHECKOUT / "requirements.txt")
    run(UV, "pip", "install", "--python", tmp_path / "venv", *pins, wheel, folder=tmp_path)
    assert "simulated" in run(tmp_path / "venv" / "bin" / "cabcast", "demo", folder=tmp_path)
    assert "Central Station" in (tmp_path / "cabcast-demo" / "report.html").read_text()
    assert "Airport to " in (tmp_path / "cabcast-demo" / "moves.html").read_text()


def test_every_setting_of_a_host_reaches_the_airflow_container():
    code = "".join(
        file.read_text() for file in (CHECKOUT / "include/cabcast/sources").rglob("*.py")
    )
    settings = set(re.findall(r"CABCAST_\w+_URL", code))
    assert settings
    assert settings <= set(re.findall(r"(\w+):", (CHECKOUT / "docker-compose.yaml").read_text()))
