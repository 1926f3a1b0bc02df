import ast
import inspect
import logging
import pickle
import re
import tempfile
from pathlib import Path

import click
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.api.wording import Frames, Python, spell_argument
from cabcast.cli import main
from cabcast.core.wording import command, option, speaking
from tests.support.logs import simulate_log

PACKAGE = Path(cabcast.__file__).parent


def list_messages():
    """Each text that can reach a Python caller, with … for what is filled in."""
    for file in PACKAGE.rglob("*.py"):
        if file.relative_to(PACKAGE).parts[0] in ("cli", "operations") or file.stem == "wording":
            continue
        nodes = list(ast.walk(ast.parse(file.read_text())))
        passed = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
        passed |= {part for n in nodes if isinstance(n, ast.JoinedStr) for part in n.values}
        for node in set(nodes) - passed:
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "…" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_no_message_spells_an_option_or_a_command_itself():
    spoken = re.compile(r"(?<![\w-])--[a-z]|`cabcast [a-z]")
    messages = list(list_messages())
    assert len(messages) > 1000
    assert list(filter(spoken.search, messages)) == []


def list_named_options():
    for file in PACKAGE.rglob("*.py"):
        yield from re.findall(r"""\boption\(["']([a-z][a-z-]*)["']""", file.read_text())


def test_each_option_that_a_message_names_has_its_argument_in_each_command():
    context, named = click.Context(main), set(list_named_options())
    offered = {
        (flag.removeprefix("--"), name)
        for name in main.list_commands(context)
        for parameter in main.get_command(context, name).params
        for flag in parameter.opts
    }
    assert len(named) > 30
    assert named <= {flag for flag, _ in offered}
    for flag, name in offered:
        arguments = inspect.signature(getattr(cabcast, name)).parameters
        if flag in named:
            assert spell_argument(flag, None).partition("=")[0] in arguments, (flag, name)


@pytest.mark.parametrize(
    ("spell", "on_the_command_line", "in_python"),
    [
        (lambda: option("days"), "--days", "`days`"),
        (lambda: option("to", "2024-01-02"), "--to 2024-01-02", '`end="2024-01-02"`'),
        (lambda: option("add"), "--add", "`add=True`"),
        (lambda: option("time"), "--time", "`options=ReadOptions(time=...)`"),
        (lambda: option("kind", "trips"), "--kind trips", '`options=ReadOptions(kind="trips")`'),
        (lambda: option("trip-minutes", 15), "--trip-minutes 15", "`trip_minutes=15`"),
        (lambda: option("load", "NUMBER"), "--load NUMBER", "`load=NUMBER`"),
        (lambda: option("scores", "rounds"), "--scores rounds", "`by_round=True`"),
        (
            lambda: option("column", "status=none"),
            "--column status=none",
            '`options=ReadOptions(columns={"status": "none"})`',
        ),
        (
            lambda: command("ingest", "PATH"),
            "`cabcast ingest PATH`",
            "`cabcast.ingest(store, PATH)`",
        ),
        (
            lambda: command("configure", location="LAT,LON"),
            "`cabcast configure --location LAT,LON`",
            "`cabcast.configure(store, location=(LAT, LON))`",
        ),
    ],
)
def test_spellings(spell, on_the_command_line, in_python):
    with speaking(Python):
        assert spell() == in_python
    assert spell() == on_the_command_line


def test_a_frame_has_no_store_to_configure():
    with speaking(Frames):
        assert command("configure", timezone="Asia/Baku") == '`timezone="Asia/Baku"`'


def test_python_gets_arguments_and_the_command_line_options(cli):
    Path("odd.csv").write_text("--zone,--days\n1,2\n")
    with pytest.raises(CabcastError, match=r"with `options=ReadOptions\(time=.*: --zone, --days"):
        cabcast.ingest("store", "odd.csv")
    assert "Name it with --time." in cli("ingest", "odd.csv", fails=True).stderr
    with pytest.raises(CabcastError, match='with `start`, as in `start="2019-01"`'):
        cabcast.fetch("store", end="2019-01")
    assert "with --from," in cli("fetch", "--to", "2019-01", fails=True).stderr


def test_the_log_names_arguments_only_during_a_python_call(tmp_path, caplog):
    cabcast.configure(tmp_path, holidays="GB")
    logging.getLogger("cabcast.later").warning("Give %s.", option("days"))
    assert 'as in `holidays="GB-ENG"`' in caplog.messages[0]
    assert caplog.messages[-1] == "Give --days."


def test_an_error_about_a_frame_names_no_temporary_path(tmp_path):
    store, odd = tmp_path / "store", pd.DataFrame({"pickup_time": ["soon"], "zone": [1]})
    cabcast.ingest(store, simulate_log("2024-01-01", "2024-01-03"))
    for frame in (odd, odd[["zone"]], odd[:0]):
        for call in (cabcast.ingest, lambda *given: cabcast.replay(*given, cabs=5)):
            with pytest.raises(CabcastError, match="DataFrame") as refusal:
                call(store, frame)
            assert tempfile.gettempdir() not in str(refusal.value)


def test_a_public_function_keeps_its_help_and_can_be_sent_to_another_process():
    assert "service" in inspect.signature(cabcast.ingest).parameters
    assert pickle.loads(pickle.dumps(cabcast.ingest)) is cabcast.ingest


@pytest.mark.parametrize("name", ["ingest", "train", "scores", "report", "roster", "status"])
def test_a_frame_in_place_of_the_store_is_named(name):
    with pytest.raises(CabcastError, match=r"not a DataFrame.*`cabcast\.ingest\(store, TABLE\)`"):
        getattr(cabcast, name)(pd.DataFrame({"y": [1, 2]}))


@pytest.mark.parametrize("given", [{"horizons": [1, 1.5]}, {"horizons": "7"}, {"workers": 2.5}])
def test_an_argument_that_counts_must_be_whole(given, tmp_path):
    with pytest.raises(CabcastError, match=f"`{next(iter(given))}` must be a whole number"):
        cabcast.validate(tmp_path, start="2024-01-01", **given)
