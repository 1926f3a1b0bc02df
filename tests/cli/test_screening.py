import io

import numpy as np
import pandas as pd
import pytest

import cabcast


@pytest.fixture
def shifts(tmp_path):
    """Simulated: a shift is busy if it is long, or in the north."""
    rng = np.random.default_rng(0)
    shifts = pd.DataFrame(
        {
            "id": [f"s{number}" for number in range(120)],
            "hours": rng.choice([4.0, 5, 9, 10], 120),
            "depot": rng.choice(["north", "south", "west"], 120),
            "dice": rng.integers(1, 7, 120),
            "year": 2024,
        }
    )
    shifts["load"] = np.where((shifts["hours"] > 7) | (shifts["depot"] == "north"), "busy", "slow")
    shifts.loc[0, "load"] = None
    shifts.loc[1, "dice"] = np.nan
    shifts.to_csv(tmp_path / "shifts.csv", index=False)
    return shifts


def test_drivers_of_a_table(cli, shifts):
    result = cli("drivers", "shifts.csv", "--target", "Load")
    table = pd.read_csv(io.StringIO(result.stdout), index_col="feature")
    assert table.columns.tolist() == ["grade", "noise_grade", "kept"]
    assert table["kept"][["hours", "depot = north", "dice", "year"]].tolist() == [1, 1, 0, 0]
    assert "a few categories: id" in result.stderr


@pytest.mark.slow
def test_new_rows_get_a_class(cli, shifts, tmp_path):
    rows = "year,dice,depot,hours,note\n2025,1,north,4,a\n2025,,south,4,b\n2025,3,east,10,c\n"
    (tmp_path / "new.csv").write_text(rows)
    result = cli("classify", "shifts.csv", "--target", "load", "--predict", "new.csv")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table[["note", "predicted"]].to_numpy().tolist() == [
        ["a", "busy"],
        ["b", "slow"],
        ["c", "busy"],
    ]
    assert "accuracy: 100.0%" in result.stderr
    assert "not learnt from: east" in result.stderr


@pytest.mark.slow
def test_new_rows_need_only_the_features_used(shifts):
    new = pd.DataFrame({"hours": [4, 10], "depot": "south", "dice": 1, "predicted": "?"}, [7, 7])
    table = cabcast.classify(shifts, target="load", predict=new).table
    expected = new.rename(columns={"predicted": "old_predicted"}).assign(predicted=["slow", "busy"])
    pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize("labels", ["01 02 10", "None mild severe", "1 2 3+"])
def test_classes_come_back_as_they_were_written(cli, labels):
    classes = np.arange(30) % 3
    given = pd.DataFrame({"size": classes, "kind": np.array(labels.split())[classes]})
    given.to_csv("kinds.csv", index=False)
    lines = cli("classify", "kinds.csv", "--target", "kind").stdout.splitlines()
    assert [line.split(",")[2] for line in lines[1:]] == given["kind"].tolist()


def test_ids_are_no_features_and_a_blank_is_not_a_category():
    rows = np.arange(40)
    table = pd.DataFrame({"no": rows + 1, "trip_id": 3 * rows, "depot_id": rows // 20 + 5})
    table = table.assign(card=["gold", "blue", "", "blue"] * 10, late=rows // 20)
    features = cabcast.drivers(table, target="late").table["feature"]
    assert sorted(features) == ["card = blue", "card = gold", "depot_id = 6"]


def test_a_class_with_one_row_is_borne(cli, shifts):
    shifts.assign(load=[7] + [1, 2] * 59 + [1])[:12].to_csv("rare.csv", index=False)
    table = pd.read_csv(io.StringIO(cli("classify", "rare.csv", "--target", "load").stdout))
    assert table["predicted"].dtype == int
    assert table["predicted"].isin([1, 2, 7]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("drivers shifts.csv", "--target"),
        ("drivers", "holds no demand"),
        ("drivers shifts.csv --target fare", "no column 'fare'"),
        ("drivers shifts.csv --target year", "the same 'year' in every row"),
        ("classify shifts.csv --target id", "limit is 50 classes"),
        ("classify few.csv --target depot", "at least 10"),
        ("classify shifts.csv --target load --predict few.csv", "few.csv has no column 'hours'"),
    ],
)
def test_mistakes_get_a_way_out(cli, shifts, arguments, message):
    shifts[:3].drop(columns="hours").to_csv("few.csv", index=False)
    assert message in cli(*arguments.split(), fails=True).stderr
