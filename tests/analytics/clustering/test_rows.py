import logging
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import cabcast
from benchmarks.clustering_accuracy import read_public_sets, score_sets
from cabcast.core.errors import CabcastError

LABELS = np.repeat([0, 1, 2], [60, 40, 30])


@pytest.fixture
def frame():
    noise = np.random.default_rng(0).normal(size=(len(LABELS), 3))
    return pd.DataFrame(12 * np.eye(3)[LABELS] + noise, columns=["fare", "miles", "tip"])


def test_clusters_are_numbered_by_size_and_the_rows_are_kept(frame):
    frame.index += 100
    clustered = cabcast.cluster(frame)
    assert clustered.pop("cluster").tolist() == LABELS.tolist()
    pd.testing.assert_frame_equal(clustered, frame)


def test_units_do_not_matter(frame):
    rescaled = frame * [1e-6, 1, 1e6] + [0, 1e9, 0]
    assert cabcast.cluster(rescaled, k=7)["cluster"].equals(cabcast.cluster(frame, k=7)["cluster"])


def test_it_says_which_columns_it_used_and_how(frame, caplog):
    caplog.set_level(logging.INFO, "cabcast")
    more = frame.assign(city="Oslo", year=2020, tripID=7 * frame.index, n=frame.index, toll=np.nan)
    more.loc[:9, "toll"] = np.arange(10)
    assert cabcast.cluster(more)["cluster"].tolist() == LABELS.tolist()
    for told in ("(not numbers): city", "(constant): year", "labels): tripID, n", "blank): toll"):
        assert told in caplog.text
    spread = float(re.search(r"fare / ([\d.]+)", caplog.text)[1])
    assert spread == pytest.approx(frame["fare"].groupby(LABELS).std().mean(), rel=0.1)


def test_postcodes_and_card_numbers_measure_nothing(frame):
    numbers = np.random.default_rng(0).integers(1000, 20_000, len(frame)).tolist()
    coded = frame.assign(zip=[f"{n:05}" for n in numbers], card=[f"9{n:019}" for n in numbers])
    assert cabcast.cluster(coded)["cluster"].tolist() == LABELS.tolist()


def test_named_columns_alone_count(frame):
    clusters = cabcast.cluster(frame, columns=["Tip"])["cluster"]
    assert clusters.tolist() == (LABELS == 2).tolist()


def test_a_column_repeated_in_other_units_adds_no_clusters(frame):
    twice = frame[["miles"]].assign(km=(frame["miles"] * 1.609).round(3))
    assert cabcast.cluster(twice)["cluster"].tolist() == (LABELS == 1).tolist()


def test_rows_with_blanks_join_by_what_they_have(frame, caplog):
    frame.loc[[0, 70, 120], "fare"] = np.nan
    frame.loc[5] = np.nan
    clusters = cabcast.cluster(frame)["cluster"]
    assert clusters.isna().tolist() == (frame.index == 5).tolist()
    assert clusters.drop(5).tolist() == np.delete(LABELS, 5).tolist()
    assert "Rows with blanks: 4" in caplog.text


def test_one_wild_value_does_not_hide_the_clusters(frame):
    frame.loc[0, "fare"] = 99_999
    assert adjusted_rand_score(LABELS[1:], cabcast.cluster(frame)["cluster"][1:]) == 1


def test_a_column_called_cluster_is_kept(frame):
    twice = cabcast.cluster(cabcast.cluster(frame), k=1)
    assert twice["old_cluster"].tolist() == LABELS.tolist()
    assert set(twice["cluster"]) == {0}


@pytest.mark.parametrize(
    ("values", "k", "expected"),
    [
        ([5], None, [0]),
        ([5, 5, 5], None, [0, 0, 0]),
        ([1, 1, 1, 9, 9], None, [0, 0, 0, 1, 1]),
        ([1] * 30 + [2] * 20 + [9] * 10, 3, [0] * 30 + [1] * 20 + [2] * 10),
        ([1, 2, 9], 3, [0, 1, 2]),
    ],
)
def test_few_or_equal_rows(values, k, expected):
    assert cabcast.cluster(pd.DataFrame({"x": values}), k=k)["cluster"].tolist() == expected


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [1, 2, 9]}, {"k": 4}, "at most 3"),
        ({"x": [1, 1, 9, 9]}, {"k": 3}, "at most 2"),
        ({"x": [1, 1]}, {"k": 2}, "at most 1"),
        ({"x": [1, 1]}, {"k": 0}, "from 1 to 500"),
        ({"x": [1, 2]}, {"columns": ["y"]}, "no column 'y'"),
        ({"x": [1, 2]}, {"radius": "median"}, "close or mean"),
        ({"x": ["a", "b"]}, {}, r"no column to cluster by: x \(not numbers\)"),
        ({"x": ["1", "2", "4", "oops"]}, {}, "row 4: 'oops' is not a number"),
        ({"x": [1, 2, 1e300]}, {}, "row 3: 1e.300 is too large"),
        ({"x": [1, None], "y": [None, 1]}, {}, "no row with a number in each of x, y"),
    ],
)
def test_refusals_name_the_cause(columns, options, message):
    with pytest.raises(CabcastError, match=message):
        cabcast.cluster(pd.DataFrame(columns), **options)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(-3, 3)), min_size=1, max_size=40), st.data()
)
def test_any_table_gives_k_clusters_in_any_order(rows, data):
    frame = pd.DataFrame(rows, columns=["x", "y"])
    k = data.draw(st.none() | st.integers(1, len(set(rows))))
    clusters = cabcast.cluster(frame, k=k)["cluster"]
    shuffled = cabcast.cluster(frame.sample(frac=1, random_state=0), k=k)["cluster"]
    assert shuffled.sort_index().equals(clusters)
    assert set(clusters) == set(range(k or clusters.nunique()))


@pytest.mark.slow
def test_labelled_sets(data):
    scores = score_sets(read_public_sets(data))
    assert len(scores) == 15
    assert (scores["found"] == scores["k"]).sum() >= 11
    assert scores["rand"].mean() >= 0.86
