import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import ReadOptions
from cabcast.core.errors import CabcastError
from cabcast.core.history import Uplift
from cabcast.filesystem import locate
from cabcast.ingestion.scenario import apply_scenario
from cabcast.ingestion.side_content import read_side_content
from cabcast.sources.kinds import Kind
from cabcast.store import open_store

COVARIATES = ReadOptions(kind="covariates")
DAYS = np.arange("2024-03-01", "2024-03-04", dtype="M8[D]")
NAN = np.nan


@pytest.fixture
def town(tmp_path):
    store = open_store(tmp_path / "store")
    counts = pd.DataFrame({"date": DAYS.repeat(2), "zone": [1, 2] * 3, "pickups": 50})
    cabcast.ingest(store, counts, pd.DataFrame({"zone": [1, 2], "name": ["Mill", "Quay"]}))
    return store


@pytest.fixture
def write(tmp_path):
    def write_text(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_text


def align(history):
    return {each.name: each.align(DAYS, history.zones) for each in history.covariates}


def test_covariates_are_for_the_city_or_for_zones_by_id_or_name(town, write):
    text = "date,zone,fare,promo\n2024-03-01,quay,3,\n2024-03-01,,2,no\n2024-03-03,1,4,\n"
    cabcast.ingest(town, write("a.csv", text), options=COVARIATES)
    history = town.history("fleet")
    assert [each.zones for each in history.covariates] == [("1", "2"), None]
    np.testing.assert_equal(
        align(history),
        {"fare": [[2, 3], [NAN, NAN], [4, NAN]], "promo": [[0, 0], [NAN, NAN], [NAN, NAN]]},
    )


def test_the_newest_value_of_each_cell_wins_until_its_file_is_removed(town, write):
    for name, text in [
        ("a.csv", "date,fare\n2024-03-01,1\n2024-03-02,1\n2024-03-03,1\n"),
        ("b.csv", "date,Fare\n2024-03-01,\n2024-03-02,2\n2024-03-03,2\n"),
        ("a.csv", "date,fare\n2024-03-03,3\n"),
    ]:
        cabcast.ingest(town, write(name, text), options=COVARIATES)
    assert align(town.history("fleet"))["fare"][:, 0].tolist() == [1, 2, 3]
    cabcast.remove(town, "b.csv")
    assert align(town.history("fleet"))["fare"][:, 0].tolist() == [1, 1, 3]


def test_an_event_keeps_its_hours_uplift_and_like(town, write):
    text = "date,end,name,uplift,like\n2024-03-01 22:00,23:30,Gig,20%,\n2024-03-02,,Show,,Gig\n"
    cabcast.ingest(town, write("events.csv", text))
    gig, show = town.history("fleet").events
    assert list(map(str, gig.span)) == ["2024-03-01 22:00:00", "2024-03-01 23:30:00"]
    assert (gig.uplift, gig.like, show.uplift, show.like) == (Uplift(0.2, True), None, None, "Gig")


@pytest.mark.parametrize(
    ("kind", "text", "taken"),
    [
        (Kind.EVENTS, "Day,Event,note\n2024-03-01,Gig,loud", {"dates": "Day", "names": "Event"}),
        (Kind.COVARIATES, "ds,fare,note\n2024-03-01,2,up", {"dates": "ds", "covariate 1": "fare"}),
        (Kind.WEATHER, "date,rain_mm,note\n2024-03-01,2,wet", {"dates": "date", "rain": "rain_mm"}),
        (Kind.ZONE_NAMES, "zone,name,note\n1,Mill,old", {"zone ids": "zone", "names": "name"}),
    ],
)
def test_every_column_is_taken_or_said_to_be_left_out(write, kind, text, taken):
    content = read_side_content(locate(write("side.csv", text)), kind, ReadOptions(), None)
    assert (content.columns, content.left_out) == (taken, ("note",))


def test_a_scenario_wins_over_the_store_and_leaves_it_as_it_is(town, write):
    cabcast.ingest(town, write("a.csv", "date,fare\n2024-03-01,1\n"), options=COVARIATES)
    cabcast.ingest(town, write("w.csv", "date,rain_mm,tmax_c\n2024-03-01,1,9\n"))
    history = town.history("fleet")
    tables = [
        write("s.csv", "date,zone,Fare,rain_mm\n2024-03-01,Quay,5,30\n"),
        pd.DataFrame({"date": ["2024-03-02"], "name": "Gig", "zone": "MILL", "uplift": 500}),
    ]
    changed = apply_scenario(history, tables, zone_names={"1": "Mill", "2": "Quay"})
    assert align(changed)["fare"][0].tolist() == [1, 5]
    assert changed.weather.values[0, [0, 2]].tolist() == [9, 30]
    assert [(event.zone, event.uplift) for event in changed.events] == [("1", Uplift(500))]
    for before in (history, town.history("fleet")):
        assert (align(before)["fare"][0].tolist(), before.weather.values[0, 2]) == ([1, 1], 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,fares\n2024-03-01,2", "none of the stored covariates"),
        ("date,name,zone\n2024-03-01,Gig,Moon", "no demand: Moon"),
        ("date,name,exclude\n2024-03-01,Strike,yes", "Ingest it"),
    ],
)
def test_a_scenario_that_could_have_no_effect_is_refused(town, write, text, cause):
    with pytest.raises(CabcastError, match=cause):
        apply_scenario(town.history("fleet"), [write("s.csv", text)])


def test_stored_weather_does_not_hide_the_counts_beside_it(tmp_path, write):
    store, text = tmp_path / "store", "date,pickups,tmax_c\n2024-03-01,5,9\n2024-03-02,6,8\n"

    def ingest(file, service):
        receipts = cabcast.ingest(store, file, service=service)
        total = cabcast.demand(store, service=service)["pickups"].sum()
        return total, any(receipt.changed for receipt in receipts)

    file = write("counts.csv", text)
    assert ingest(file, "vans") == ingest(file, "cabs") == (11, True)
    assert ingest(file, "cabs") == (11, False)
    assert ingest(write("counts.csv", f"{text}2024-03-03,7,7\n"), "cabs") == (18, True)
    cabcast.remove(store, file, service="cabs", load="last")
    assert ingest(file, "cabs") == (18, True)
