"""Imports point one way, and the quick commands stay clear of the slow libraries."""

import ast
import graphlib
import inspect
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import cabcast
from tests.support.logs import save, simulate_log

PACKAGE = Path(cabcast.__file__).parent
# Each may import only those before it.
LAYERS = [
    *("core", "filesystem", "engine", "tables", "sources", "store", "ingestion", "forecasting"),
    *("planning", "analytics", "reporting", "api", "operations", "cli", "__init__", "__main__"),
]


def list_imported_layers(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("cabcast."))


def test_imports_point_one_way():
    backward = {
        f"{file.relative_to(PACKAGE)} imports {imported}"
        for file in PACKAGE.rglob("*.py")
        for imported in list_imported_layers(file)
        if LAYERS.index(imported)
        > LAYERS.index(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    }
    assert backward == set()


def list_imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file
        for file in PACKAGE.rglob("*.py")
    }
    imports = {name: set(list_imported_modules(file)) & set(files) for name, file in files.items()}
    assert "cabcast.forecasting.predictor" in imports["cabcast.forecasting.model"]
    graphlib.TopologicalSorter(imports).prepare()  # Its error names the circle.


def test_an_editor_is_shown_each_public_name_with_its_own_typed_signature():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text())
    shown = [node.names[0].name for node in stub.body if isinstance(node, ast.ImportFrom)]
    assert sorted(shown) == sorted(cabcast.__all__)
    for function in filter(inspect.isfunction, (getattr(cabcast, name) for name in shown)):
        for parameter in inspect.signature(function).parameters.values():
            assert parameter.kind != parameter.VAR_KEYWORD, function
            assert parameter.annotation != parameter.empty, function


def test_a_class_name_has_one_meaning():
    names = Counter(
        node.name
        for file in PACKAGE.rglob("*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, uses in names.items() if uses > 1] == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pyarrow", "pandas"}),
        (["status"], {"pandas", "scipy", "shapely"}),
        (["ingest", "log.csv"], {"scipy", "sklearn", "shapely", "airflow", "pydoop"}),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, arguments, unwanted):
    save(simulate_log("2024-01-01", "2024-01-03"), tmp_path / "log.csv")
    shutil.copytree(Path(__file__).parent / "store/simulated_store_v1", tmp_path / "store")
    cabcast.configure(tmp_path / "store", holidays="ES")  # A change converts it.
    command = [sys.executable, "-X", "importtime", "-m", "cabcast", "--store", "store", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & unwanted
