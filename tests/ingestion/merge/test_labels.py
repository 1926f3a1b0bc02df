import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.ingestion.merge.labels import find_highest_number, fold_case, hash_texts, spell


def take_hashes(cells):
    return hash_texts(spell(pa.array(cells))).to_pylist()


@given(st.lists(st.text("aAb\0ßé", min_size=5, max_size=20), min_size=1))
def test_hashes_are_equal_just_where_texts_are_in_any_batch(texts):
    hashes = take_hashes(texts)
    assert hashes == [take_hashes([text])[0] for text in texts]
    assert len(set(hashes)) == len(set(texts))


@pytest.mark.parametrize("number", [0, 7, 700, 12_345_678_901])
def test_a_number_is_the_same_however_it_is_written(number):
    written = [f"{number}", f"00{number}", f"{number}.0", f" {number},00 ", f'"{number}"']
    hashes = {*take_hashes(written), *take_hashes([number]), *take_hashes([float(number)])}
    assert len(hashes) == 1
    assert hashes.isdisjoint([None, *take_hashes([f"{number}.5", f"{number}1", f"-{number}"])])


def test_blanks_have_no_hash():
    assert take_hashes(["", None, "NULL", "n/a", " "]) == [None] * 5


def test_the_highest_number_tells_a_counter_from_an_id():
    assert find_highest_number(pa.array([f"T-{n:04}" for n in range(50)])) == 49
    assert find_highest_number(pa.array(["3", None, "9"])) == 9
    assert find_highest_number(pa.array(["1"] * 30 + ["1a"])) == float("inf")


def test_folded_hashes_are_those_that_release_0_2_0_stored():
    hashes = hash_texts(fold_case(spell(pa.array(["Trip-7000", "007", "Straße"]))))
    assert hashes.to_pylist() == [1833963950834641439, 15461602070619156188, 14469804849654973336]
