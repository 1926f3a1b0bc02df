import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast import CabcastError
from cabcast.tables import read_table
from cabcast.tables.json_lines import Field, split_objects
from tests.support.merging import count, list_cells, write


def dump(**row):
    return json.dumps(row)


def test_nested_times_keep_their_offsets(tmp_path):
    lines = [dump(stand=3, at={"$date": f"2024-03-04T0{hour}:00:00+01:00"}) for hour in (8, 9)]
    file = write(tmp_path / "a.json", *lines)
    for name in ("at.$date", "at"):
        counted = count(file, time=name, zone="stand", timezone="Europe/Helsinki")
        assert list_cells(counted) == {("2024-03-04T09:00", "3"): 1, ("2024-03-04T10:00", "3"): 1}


@pytest.mark.parametrize("split_bytes", [None, 300])
def test_odd_lines_do_not_stop_the_others(tmp_path, split_bytes):
    trip = {"pickup": {"time": "2024-03-04 08:05"}, "note": 'a 5" \\ mark'}
    lines = [dump(**trip, zone=7)] * 40 + [
        dump(**trip, zone="7"),
        "",
        '{"pickup": {"ti',
        dump(**trip),
    ]
    counted = count(write(tmp_path / "a", *lines), split_bytes=split_bytes)
    assert list_cells(counted) == {("2024-03-04T08:05", "7"): 41}
    assert counted.set_aside == {"malformed row": 1, "missing zone": 1}


def test_a_packed_file_is_a_table_for_any_command(tmp_path):
    text = "\ufeff" + "\r\n".join([dump(a=1, b=None), dump(a=2.5, b={"c": True}, d=[1, 2])])
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    table = read_table(tmp_path / "a.gz")
    assert table.numbers("a").tolist() == [1, 2.5]
    assert [table.text(name).tolist() for name in table.columns[1:]] == [
        ["", "true"],
        ["", "[1, 2]"],
    ]


@pytest.mark.parametrize("text", ["[[1, 2]]", '[{"a": 1}, {"a', '{\n "a": 1\n}'])
def test_other_json_is_told_what_to_be(tmp_path, text):
    with pytest.raises(CabcastError, match="not a whole list of objects"):
        read_table(write(tmp_path / "a", text))


@pytest.mark.parametrize(
    "text", ['[\n {\n  "a": "x\\ny"\n },\n {"a": 2}\n]', '# Export\n{"a": "x\\ny"}\n{"a": 2}']
)
def test_a_list_of_objects_or_a_comment_above_them_does_no_harm(tmp_path, text):
    assert read_table(write(tmp_path / "a", text)).text("a").tolist() == ["x\ny", "2"]


@given(st.lists(st.none() | st.text() | st.integers() | st.booleans(), min_size=1))
def test_a_value_is_the_same_text_whichever_type_was_expected(values):
    block = bytearray("".join(dump(a={"b": value}) + "\n" for value in values).encode())
    expected = [each if isinstance(each, str | None) else json.dumps(each) for each in values]
    for kind in ("string", "int64", "bool", None):
        [column], malformed = split_objects(block, [Field(("a", "b"), kind)])
        assert (column.to_pylist(), malformed) == (expected, [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_field_may_first_appear_in_the_last_row(tmp_path, pack):
    early = dump(id=1, note="x" * 1000, end=None, pickup={"zone": 7})
    late = dump(id=2, end={"zone": 9}, pickup={"zone": 7, "no show": True}, status="cancelled")
    (tmp_path / "a").write_bytes(pack("\n".join([early] * 3000 + [late]).encode()))
    table = read_table(tmp_path / "a")
    found = {name: table.text(name)[-1] for name in ("end.zone", "pickup.no show", "status")}
    assert found == {"end.zone": "9", "pickup.no show": "true", "status": "cancelled"}
