"""Whoever does as a refusal says gets the right result. Each refusal of a file has a case here."""

import ast
import json
import re
import shlex
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import cabcast
from cabcast.core.wording import Dialect
from tests.support.packing import save_workbook

PACKAGE = Path(cabcast.__file__).parent
READERS = ("tables/*.py", "sources/**/*.py", "ingestion/merge/*.py", "ingestion/staging.py")
# These spell an option for others, correct a mistyped one, or are not about a file.
NOT_REFUSALS = {"name_column", "_name_role", "_name_state", "explain_missing_region"}

DAYS = [f"2024-03-{day}" for day in range(13, 19)]
HOURS = [(day, hour) for day in DAYS[:2] for hour in range(24)]
ONE_TRIP = {("2024-03-04 08:00", "Port"): 1}
SQUARE = {"type": "Polygon", "coordinates": [[[10, 50], [11, 50], [11, 51], [10, 51], [10, 50]]]}
POINTS = "pickup_time,lon,lat\n2024-03-04 08:05,-73.985,40.758"
IN_A_CELL = {("2024-03-04 08:00", "872a100d6ffffff"): 1}


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def draw(**properties):
    feature = {"type": "Feature", "properties": properties, "geometry": SQUARE}
    return json.dumps({"type": "FeatureCollection", "features": [feature]})


@dataclass
class Case:
    """Each of `advice` must be in the next refusal. Of [NAME|Ort], NAME is said and Ort typed."""

    refuser: str
    content: str | bytes | dict
    advice: list[str]
    expected: dict | list
    first: str = ""  # the options of the first try
    stored: list[str] = field(default_factory=list)  # files that were loaded before
    timezone: str | None = "Europe/Berlin"


CASES = {
    "odd names": Case(
        "spell",
        "Abfahrt,Ort\n2024-03-04 08:05,Port",
        ["--time[| Abfahrt]", "--zone[| Ort]"],
        ONE_TRIP,
    ),
    "two longitudes": Case(
        "spell",
        "pickup_time,lon,lng,lat\n2024-03-04 08:05,-73.985,0,40.758",
        ["--column lon=[NAME|lon]"],
        IN_A_CELL,
    ),
    "odd coordinates": Case(
        "find_trip_columns",
        "pickup_time,X,Breite\n2024-03-04 08:05,-73.985,40.758",
        ["--column lon=[NAME|X] [and|] --column lat=[NAME|Breite]"],
        IN_A_CELL,
    ),
    "no place": Case(
        "find_trip_columns",
        "pickup_time,fare\n2024-03-04 08:05,9",
        ["--column zone=none"],
        {("2024-03-04 08:00", "all"): 1},
    ),
    "a clock without its date": Case(
        "advise_on_times",
        "Tag,Uhr,zone\n2024-03-04,08:05,Port",
        ["--time[| Uhr]", "--column date=Tag"],
        ONE_TRIP,
    ),
    "a date without its clock": Case(
        "_ask_for_clock",
        "Tag,Uhr,zone\n2024-03-04,08:05,Port",
        ["--time[| Tag]", "--column clock=Uhr"],
        ONE_TRIP,
    ),
    "a time that is none": Case(
        "advise_on_times",
        "time,Abfahrt,zone,trip_id\nearly,2024-03-04 08:05,Port,1",
        ["--time[| Abfahrt]"],
        ONE_TRIP,
    ),
    "mostly no stand": Case(
        "advise_on_places",
        table(
            "pickup_time,start_stand,lon,lat",
            [("2024-03-04 08:05", s, -73.985, 40.758) for s in ("7", "", "")],
        ),
        ["--column zone=none"],
        dict.fromkeys(IN_A_CELL, 3),
    ),
    "mostly no zone": Case(
        "_explain_set_aside",
        table("pickup_time,zone", [("2024-03-04 08:05", zone) for zone in ("Port", "", "")]),
        ["--skip-bad-rows"],
        ONE_TRIP,
    ),
    "fares as debits": Case(
        "_explain_set_aside",
        "pickup_time,zone,amount\n2024-03-04 08:05,Port,-9",
        ["--column total=none"],
        ONE_TRIP,
    ),
    "another city's shapes": Case(
        "advise_on_places", POINTS, ["--cells 7"], IN_A_CELL, stored=[draw(name="town")]
    ),
    "coordinates for a service of zones": Case(
        "_split_source",
        POINTS,
        ["--service[| new]"],
        IN_A_CELL,
        stored=["pickup_time,zone\n2024-03-01 08:05,Port"],
    ),
    "cells of another size": Case(
        "choose_places",
        POINTS,
        ["--service[| new]"],
        {("2024-03-04 08:00", "862a100d7ffffff"): 1},
        first="--cells 6",
        stored=[POINTS.replace("03-04", "03-01")],
    ),
    "addresses for zones": Case(
        "_add",
        f"pickup_time,zone,Ort\n2024-03-04 08:05,{'x' * 201},Port",
        ["--zone[| Ort]"],
        ONE_TRIP,
    ),
    "ids for zones": Case(
        "check_zone_count",
        table("pickup_time,zone,Ort", [("2024-03-04 08:05", n, "Port") for n in range(20_001)]),
        ["--zone[| Ort]"],
        dict.fromkeys(ONE_TRIP, 20_001),
    ),
    "an odd status": Case(
        "_ask_about_statuses",
        "pickup_time,zone,status\n2024-03-04 08:05,Port,Fertig",
        ["--status [WORD=STATE|Fertig=served]"],
        ONE_TRIP,
    ),
    "no sign of trips": Case(
        "_require_signs_of_trips",
        "timestamp,zone,colour\n2024-03-04 08:05,Port,red",
        ["--kind trips"],
        ONE_TRIP,
    ),
    "trips with a count of passengers": Case(
        "_find_step",
        "pickup_time,zone,count\n2024-03-04 08:05:07,Port,3\n2024-03-04 08:09:30,Port,2",
        ["--kind trips"],
        dict.fromkeys(ONE_TRIP, 2),
    ),
    "equal trips with a count": Case(
        "advise_on_repeats",
        table("pickup_time,zone,count", [("2024-03-04 08:05", "Port", 3)] * 2),
        ["--kind trips"],
        dict.fromkeys(ONE_TRIP, 2),
    ),
    "trips with weather": Case(
        "_confirm",
        "timestamp,zone,temp_c\n2024-03-04 08:05,Port,3\n2024-03-04 08:06,Old,4",
        ["--kind trips"],
        ONE_TRIP | {("2024-03-04 08:00", "Old"): 1},
    ),
    "UTC with no time zone": Case(
        "require_timezone",
        "pickup_time,zone\n2024-03-04T08:05:00Z,Port",
        ["--clock local"],
        ONE_TRIP,
        timezone=None,
    ),
    "hours that match UTC": Case(
        "check_hours",
        "pickup_datetime,hour,zone\n2024-03-04T07:05:00Z,7,Port",
        ["--clock utc"],
        ONE_TRIP,
    ),
    "day or month": Case(
        "explain_ambiguity",
        "pickup_time,zone\n04/03/2024 08:05,Port",
        ["--date-order day-first"],
        ONE_TRIP,
    ),
    "day and month": Case(
        "settle_order",
        table(
            "pickup_time,zone", [(f"{d}/2024 08:05", "Port") for d in ("13/03", "13/03", "03/14")]
        ),
        ["--date-order[| day-first]"],
        {("2024-03-13 08:00", "Port"): 2},
    ),
    "Latin-1": Case(
        "read_text",
        "pickup_time,zone\n2024-03-04 08:05,Café".encode("cp1252"),
        ["--encoding cp1252"],
        {("2024-03-04 08:00", "Café"): 1},
    ),
    "UTF-16": Case(
        "refuse_other_content",
        "pickup_time,zone\n2024-03-04 08:05,Port".encode("utf-16"),
        ["--encoding utf-16"],
        ONE_TRIP,
    ),
    "the wrong encoding": Case(
        "open_text",
        "pickup_time,zone\n2024-03-04 08:05,Café".encode("cp1252"),
        ["--encoding[| cp1252]"],
        {("2024-03-04 08:00", "Café"): 1},
        first="--encoding ascii",
    ),
    "two sheets": Case(
        "_choose_sheet",
        {"A": [["a", "b"], [1, 2]], "B": [["pickup_time", "zone"], ["2024-03-04 08:05", "Port"]]},
        ["--sheet[| B]"],
        ONE_TRIP,
    ),
    "thousands or decimals": Case(
        "choose_decimal",
        "date;pickups\n2024-03-04;1.234",
        ["--decimal comma"],
        {("2024-03-04", "all"): 1234},
    ),
    "thousands by a point": Case(
        "_read_pickups",
        "date,pickups\n2024-03-04,1.234",
        ["--decimal[| comma]"],
        {("2024-03-04", "all"): 1234},
    ),
    "odd counts": Case(
        "_refuse_unnamed_counts",
        table("pickup_date,zone,Anzahl", [(day, "Port", 5) for day in DAYS]),
        ["--value[| Anzahl]"],
        {(day, "Port"): 5 for day in DAYS},
    ),
    "odd hours": Case(
        "_advise_naming",
        table("date,temp_id,Stunde,pickups", [(d, h % 5, h, h + 1) for d, h in HOURS]),
        ["--column clock=Stunde"],
        {(f"{day} {hour:02}:00", "all"): hour + 1 for day, hour in HOURS},
    ),
    "odd hours and zones": Case(
        "_advise_naming",
        table("date,Ort,Std.,pickups", [(d, z, h, h + 1) for d, h in HOURS for z in (1, 2)]),
        ["--column clock=Std. [and|] --zone Ort"],
        {(f"{day} {hour:02}:00", zone): hour + 1 for day, hour in HOURS for zone in "12"},
    ),
    "counts with weather": Case(
        "_confirm",
        table("Date,Rented Bikes,Hour,Rainfall(mm)", [(d, h * 3 + 1, h, 0) for d, h in HOURS]),
        ["--value 'Rented Bikes'"],
        {(f"{day} {hour:02}:00", "all"): hour * 3 + 1 for day, hour in HOURS},
    ),
    "weather with whole numbers": Case(
        "_confirm",
        table("date,rain_mm,Feuchte", [(day, 2, 60 + 3 * n) for n, day in enumerate(DAYS)]),
        ["--column value=none"],
        [[2]] * 6,
    ),
    "odd weather": Case(
        "_gather_metric",
        "MESS_DATUM;  FM; RSK\n20240305;  4.8;  5.6\n20240306;-999;  1.2",
        ["--kind weather", "--time[| MESS_DATUM]", "--column rain=[NAME|RSK]:mm"],
        [[5.6], [1.2]],
    ),
    "odd events": Case(
        "_add_other_kinds",
        "Tag,Anlass\n2024-03-04,Fair",
        ["--kind events", "--time[| Tag]", "--column name=[NAME|Anlass]"],
        ["events"],
    ),
    "one event with its pickups": Case(
        "_lists_overrides",
        "date,name,zone,pickups\n2024-03-04,Fair,Port,500",
        ["--kind events"],
        ["events"],
    ),
    "a day's counts with the zones' names": Case(
        "_lists_overrides",
        "date,name,zone,pickups\n2024-03-04,Port,7,500",
        ["--value pickups"],
        {("2024-03-04", "7"): 500},
    ),
    "events for covariates": Case(
        "read_covariates",
        "date,name\n2024-03-04,Fair",
        ["--kind events"],
        ["events"],
        first="--kind covariates",
    ),
    "covariates by an odd zone": Case(
        "_check_rows",
        "date,Ort,price\n2024-03-04,Port,1\n2024-03-04,Old,2",
        ["--zone[| Ort]"],
        ["covariates"],
        first="--kind covariates",
    ),
    "shapes with an odd id": Case(
        "_find_ids", draw(Nr=1, Ort="A"), ["--zone[| Nr]"], ["zone shapes"]
    ),
    "no units": Case(
        "_infer_system",
        "datetime,tempmax,precip,windspeed\n2024-03-04,12.1,4.2,18.0",
        ["--units metric"],
        [[12.1, 4.2]],
    ),
    "kelvins": Case(
        "_infer_system",
        "date,tempmax\n2024-03-04,283.15",
        ["--column tmax=tempmax:[UNIT|K]"],
        [[10]],
    ),
    "wind with no unit": Case(
        "assign_units",
        "date,wind speed\n2024-03-04,18",
        ["--column 'wind=wind speed:km/h'"],
        [[5]],
        first="--units metric",
    ),
    "a wrong unit in the header": Case(
        "convert_to_metric", "date,tmax_c\n2024-07-04,86", ["--column tmax=tmax_c:[UNIT|F]"], [[30]]
    ),
    "another station": Case(
        "merge_weather",
        "station,date,rain_mm\nB,2024-03-04,2",
        ["--replace"],
        [[2]],
        stored=["station,date,rain_mm\nA,2024-03-04,1"],
    ),
}


def save(path, content):
    if isinstance(content, dict):
        return save_workbook(path.with_suffix(".xlsx"), **content)
    path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    return path


def read_result(expected, service):
    store = cabcast.Store("cabcast-store")
    if isinstance(expected, dict):
        every = "hour" if ":" in next(iter(expected))[0] else "day"
        rows = cabcast.demand(store, service=service, every=every).query("pickups > 0")
        times = rows.iloc[:, 0].astype(str).str[:16]
        return dict(
            zip(zip(times, rows["zone"].astype(str), strict=True), rows["pickups"], strict=True)
        )
    if isinstance(expected[0], str):
        return [table.kind for table in store.catalog().side_tables]
    return cabcast.weather(store).select_dtypes("number").dropna(axis=1).to_numpy().tolist()


@pytest.fixture
def refusers(monkeypatch):
    """The functions that have spelt an option."""
    seen, spell = set(), Dialect.spell_option

    def spy(*arguments):
        seen.update(frame.name for frame in traceback.extract_stack(limit=5))
        return spell(*arguments)

    monkeypatch.setattr(Dialect, "spell_option", spy)
    return seen


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_following_the_advice_gives_the_right_result(cli, tmp_path, refusers, case):
    if case.timezone:
        cli("configure", "--timezone", case.timezone)
    for number, content in enumerate(case.stored):
        cli("ingest", save(tmp_path / f"stored-{number}", content))
    file, options = save(tmp_path / "export", case.content), shlex.split(case.first)
    for advice in case.advice:
        said, typed = (re.sub(r"\[(.*?)\|(.*?)\]", part, advice) for part in (r"\1", r"\2"))
        assert said in cli("ingest", file, *options, fails=True).output
        options += shlex.split(typed)
    cli("ingest", file, *options)
    assert case.refuser in refusers
    assert read_result(case.expected, "new" if "--service" in options else None) == case.expected


def test_every_refusal_that_names_an_option_has_a_case():
    trees = (ast.parse(file.read_text()) for pattern in READERS for file in PACKAGE.glob(pattern))
    advisers = {
        function.name
        for tree in trees
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        and re.search(r"\b(option|name_column)\(", ast.unparse(function.body))
    }
    assert advisers - NOT_REFUSALS == {case.refuser for case in CASES.values()}


def test_a_repeated_row_is_not_blamed_on_a_column_of_numbers(cli, tmp_path):
    rows = [(day, 10 + n, n % 3) for n, day in enumerate([*DAYS, DAYS[-1]])]
    refusal = cli("ingest", save(tmp_path / "a", table("date,pickups,surge", rows)), fails=True)
    assert "delete the copies" in refusal.output
    assert "--zone" not in refusal.output
