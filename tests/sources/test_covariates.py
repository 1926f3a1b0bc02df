import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.sources.covariates import read_covariates
from cabcast.tables import ReadOptions, read_table


@pytest.fixture
def table(tmp_path):
    def open_text(text, **options):
        (tmp_path / "own.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "own.csv", ReadOptions(**options))

    return open_text


def tabulate(columns):
    return {cells.name: cells.values.tolist() for cells in columns}


def test_numbers_and_answers_are_covariates_and_words_are_left_out(table):
    own = table(";Day;Fare;Promo;Note\n0;25.03.2024;2,50 €;yes;new\n1;26.03.2024;;No;\n")
    assert tabulate(read_covariates(own)) == {"Fare": [2.5], "Promo": [1, 0]}
    assert own.left_out == ("column1", "Note")


def test_a_dataframe_may_hold_booleans_and_be_indexed_by_date():
    frame = pd.DataFrame({"promo": [True, False]}, pd.date_range("2024-03-01", periods=2))
    assert tabulate(read_covariates(frame)) == {"promo": [1, 0]}


def test_options_name_the_zones_and_choose_a_column(table):
    text = "date,Bezirk,a,b\n2024-03-01,1.0,5,6\n2024-03-01,2,7,8\n"
    with pytest.raises(CabcastError, match=r"rows 1 and 2.*--zone"):
        read_covariates(table(text))
    [cells] = read_covariates(table(text, zone="bezirk", value="b"))
    assert (cells.zones.tolist(), cells.values.tolist()) == (["1", "2"], [6, 8])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2024-03-01,1\n2024-03-02,2\n2024-03-03,3o", "row 3: '3o' is not a number"),
        ("2024-03-01,1\n2024-03-02,yes\n2024-03-03,no\n2024-03-04,yse", "row 4: 'yse'"),
        ("2024-03-01,1\n,2", "'fare', row 2: '2' has no date"),
        ("2024-03-01,1\n3024-03-02,2", "limit is 50 years"),
        ("2024-03-01,high", "no column of numbers"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(table, rows, cause):
    with pytest.raises(CabcastError, match=cause):
        read_covariates(table(f"date,fare\n{rows}\n"))
