import io
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cabcast
from tests.support.towns import simulate_trips


def find_needs(log, utilisation):
    """The cabs that each shift's busiest hour needed."""
    hours = (log["dropoff_time"] - log["pickup_time"]) / pd.Timedelta("1h")
    by_hour = hours.groupby(log["pickup_time"].dt.floor("h")).sum()
    return by_hour.resample("8h", offset="6h").max()[1:-1] / utilisation


@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.1), (0.9, 0.05)])
def test_the_cabs_cover_the_busiest_hour_as_often_as_asked(store, level, slack):
    # So low a utilisation makes a whole cab a small step.
    cabs = cabcast.roster(store, start="2024-03-11", service_level=level, utilisation=0.05)["cabs"]
    needs = find_needs(simulate_trips("2025-01-01", "2025-07-01", seed=1), 0.05).to_numpy()
    assert (cabs.to_numpy()[:, None] >= needs).mean() == pytest.approx(level, abs=slack)


def test_a_log_with_no_durations_needs_trip_minutes(cli, log):
    cabcast.ingest(None, log.loc[log["pickup_time"] < "2024-02-12", ["pickup_time", "zone"]])
    cabcast.train(model="gp")
    assert "--trip-minutes 15" in cli("roster", fails=True).stderr
    printed = cli("roster", "--trip-minutes", 12, "--utilisation", 0.5, "--shifts", "08-09")
    table = pd.read_csv(io.StringIO(printed.stdout))
    assert list(table) == ["date", "shift", "zone", "pickups", "cabs", "name"]
    # Nine hours in ten have at most 31 or 32 trips, where 25 are usual.
    assert table["cabs"].median() == pytest.approx(32 * 12 / 60 / 0.5, abs=1)


def test_an_area_with_no_demand_gets_no_cab(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    lone = pd.DataFrame({"pickup_time": ["2024-01-20 10:00"], "zone": "port"})
    cabcast.ingest(copy, lone, service="fleet", add=True)
    cabs = cabcast.roster(copy, by="borough", days=2).groupby("zone")["cabs"]
    assert (cabs.max()["Coast"], cabs.min()["Town"] > 0) == (0, True)


def test_the_sheet_has_names_and_shifts_down_and_a_week_across(store, tmp_path):
    table = cabcast.roster(store, by="zone", days=8, output=tmp_path / "roster.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "roster.xlsx")
    sheet = workbook["Roster"]
    rows = list(sheet.values)
    assert rows[2][:4] == ("Area", "Shift", "Sat 9 Mar", "Sun 10 Mar")
    assert [row[:2] for row in rows[3:7:3]] == [("=Hill", "06-14"), ("<b>Vale", "06-14")]
    assert sheet["A4"].data_type == "s"
    cabs = table.pivot(index=["zone", "shift"], columns="date", values="cabs").to_numpy()
    np.testing.assert_array_equal([row[2:] for row in rows[3:9]], cabs[:, :7])
    assert [row[2] for row in rows[10:17]] == ["Sat 16 Mar", *cabs[:, 7]]
    assert ([page.id for page in sheet.row_breaks.brk], sheet.page_setup.orientation) == (
        [10],
        "landscape",
    )
    assert workbook["Table"].max_row == len(table) + 1


def test_the_report_has_the_weeks_roster(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    page = cabcast.report(copy, output=tmp_path / "report.html").read_text()
    section = page.partition('<section id="roster">')[2].partition("</section>")[0]
    shown = [int(cell.partition("<")[0]) for cell in section.split('<td class="number">')[1:]]
    assert ">Town</th>" in section
    assert shown == cabcast.roster(store).sort_values(["shift", "date"])["cabs"].tolist()


@pytest.mark.parametrize(
    "wrong", [("--service-level", 90), ("--utilisation", 0), ("--trip-minutes", -1), ("--days", 0)]
)
def test_a_wrong_setting_is_named(cli, store, wrong):
    assert wrong[0] in cli("roster", "--store", store, *wrong, fails=True).stderr
