import ast
import dataclasses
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
from cabcast import CabcastError, ReadOptions
from cabcast.api.wording import ARGUMENTS, reword_for_python
from cabcast.cli import main
from cabcast.forecasting.settings import TrainingSettings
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


def test_no_message_keeps_an_option_or_a_command():
    spoken = re.compile(r"(?<![\w-])--[a-z]|`cabcast [a-z]")
    messages = list(filter(spoken.search, list_messages()))
    assert len(messages) > 100
    assert list(filter(spoken.search, map(reword_for_python, messages))) == []


@pytest.mark.parametrize(("option", "argument"), ARGUMENTS.items())
def test_each_command_with_the_option_has_the_argument(option, argument):
    context, flag = click.Context(main), f"--{option.split()[0]}"
    commands = [
        name
        for name in main.list_commands(context)
        if any(flag in each.opts for each in main.get_command(context, name).params)
    ]
    assert commands
    holders = {"options": ReadOptions, "settings": TrainingSettings}
    for command in commands:
        names = set(inspect.signature(getattr(cabcast, command)).parameters)
        names |= {
            f.name for held in names & set(holders) for f in dataclasses.fields(holders[held])
        }
        # These read a table. At the command line, the store only gives Hadoop a home.
        assert argument in names or (option, "source" in names) == ("store", True), command


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("--days must be at least 1.", "`days` must be at least 1."),
        ("--to 2024-01-02 is before --from 2024-02-01.", '`end="2024-01-02"` is before `start="'),
        (
            "use --add: 5 stay, or use --replace: 3.",
            "use `add=True`: 5 stay, or use `replace=True`",
        ),
        ("Name it with --time.", "Name it with `options=ReadOptions(time=...)`."),
        ("use --kind trips. If", 'use `options=ReadOptions(kind="trips")`. If'),
        ("such as --trip-minutes 15.", "such as `trip_minutes=15`."),
        ("Give --every one of those", "Give `every` one of those"),
        ("--service-level is", "`service_level` is"),
        ("--load last or --load NUMBER, or", '`load="last"` or `load=NUMBER`, or'),
        ("as in --holidays GB-ENG.", 'as in `holidays="GB-ENG"`.'),
        (
            "--scores rounds is for zones' days, not --by",
            "`by_round=True` is for zones' days, not `",
        ),
        ("Run `cabcast train`.", "Run `cabcast.train(store)`."),
        ("`cabcast ingest PATH`", "`cabcast.ingest(store, PATH)`"),
        ("`cabcast configure --timezone Asia/Baku`", 'configure(store, timezone="Asia/Baku")`'),
        ("`cabcast configure --location LAT,LON`", "configure(store, location=(LAT, LON))`"),
    ],
)
def test_spellings(message, expected):
    assert expected in reword_for_python(message)


@pytest.mark.parametrize(
    "text",
    [
        "--x does not exist.",
        "--days.csv does not exist.",
        "/data/--days has no rows, nor has old --add.csv or a--k",
        "There is no zone 'all --days long' or \"it's --days\".",
        "It has: --time, --zone. A column (--value) counts. A row for zone --days at noon.",
    ],
)
def test_the_users_own_text_stays(text):
    assert reword_for_python(text) == text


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
    logging.getLogger("cabcast.later").warning("Give %s.", "--days")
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
