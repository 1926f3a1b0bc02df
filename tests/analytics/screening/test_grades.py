import duckdb
import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.analytics.screening.grades import grade_columns


def test_grades_agree_with_sql():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"t": rng.random(200), "b": rng.random(200)})
    rows["a"] = 3 * rows["t"] + rng.normal(size=200)
    expected = duckdb.sql("""
        with scaled as (
            select (columns(*) - min(columns(*)) over ())
                / (max(columns(*)) over () - min(columns(*)) over ()) as '\\0' from rows
        ), gaps as (
            select name, abs(t - x) as d from (unpivot scaled on a, b into name name value x)
        ), extremes as (select min(d) as low, max(d) as high from gaps)
        select avg((low + high / 2) / (d + high / 2)) from gaps, extremes
        group by name order by name
    """).fetchall()
    grades = grade_columns(rows[["a", "b"]].to_numpy(), rows["t"].to_numpy())
    assert grades.grade.tolist() == pytest.approx(np.ravel(expected))
    assert grades.kept.tolist() == [True, False]


def test_a_falling_column_is_kept_and_noise_and_constants_are_not():
    rng = np.random.default_rng(0)
    target = rng.random(500)
    columns = np.column_stack([-target, np.ones(500), rng.exponential(size=(500, 30))])
    grades = grade_columns(columns, target)
    assert grades.grade[0] == pytest.approx(1)
    assert np.flatnonzero(grades.kept).tolist() == [0]


def test_blocks_are_not_fooled_by_rows_that_repeat():
    days = np.random.default_rng(0).random((100, 21)).repeat(30, axis=0)
    assert grade_columns(days[:, 1:], days[:, 0]).kept.sum() > 5
    assert not grade_columns(days[:, 1:], days[:, 0], block=30).kept.any()


def test_the_published_grades(data):
    table = cabcast.drivers(data / "tables/price_classes.csv", target="price_range").table
    grades = table.set_index("feature")["grade"].round(3)
    assert grades.pop("ram") == 0.814
    assert (grades.min(), grades.max()) == (0.584, 0.638)
    assert table["feature"][table["kept"]].tolist() == [
        "ram",
        "battery_power",
        "px_width",
        "px_height",
    ]
