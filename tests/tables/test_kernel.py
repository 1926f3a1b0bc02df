import datetime as dt

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cabcast.tables.kernel import split_plain_rows

TEXT, TIME, INTEGER, DECIMAL = pa.string(), pa.timestamp("s"), pa.int64(), pa.float64()
LONG = "x" * 70  # A block shorter than the kernel's stride goes to the parser.

cells = st.text("0a. é", max_size=3) | st.text("0a", min_size=60, max_size=70)
times = st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2099, 12, 31)).map(
    lambda time: time.isoformat(" T"[time.microsecond % 2], "seconds")
)
PLAIN_CELLS = {
    TIME: times,
    INTEGER: st.integers(0, 10**8 - 1).map(str),
    DECIMAL: st.from_regex(r"-?([0-9]{1,8}|[0-9]{1,4}\.[0-9]{0,3}|\.[0-9]{1,7})", fullmatch=True),
}


def parse_with_pyarrow(block, kinds=(TEXT,) * 3):
    names = [str(place) for place in range(len(kinds))]
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(column_names=names),
        convert_options=arrow_csv.ConvertOptions(
            column_types=dict(zip(names, kinds, strict=True)),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return [column.to_pylist() for column in table.columns]


def read_column(cells, kind, line_end="\n"):
    """By the kernel, after checking that the parser gives the same for the type that it chose."""
    block = "".join(f"{cell},{LONG},{cell}{line_end}" for cell in cells).encode()
    first, column = split_plain_rows(bytearray(block), ",", 3, [0, 2], {0: kind, 2: kind})
    assert first == column
    assert column.to_pylist() == parse_with_pyarrow(block, [TEXT, TEXT, column.type])[2]
    return column


@settings(deadline=None)
@given(st.lists(st.tuples(cells, cells, cells, st.sampled_from(["\n", "\r\n"]))))
def test_regular_rows_take_the_short_cut_and_match_the_parser(rows):
    block = "".join(f"{a},{b},{c}{end}" for a, b, c, end in [*rows, (LONG, "", "", "\n")]).encode()
    columns = split_plain_rows(bytearray(block), ",", 3, range(3), {})
    assert [column.to_pylist() for column in columns] == parse_with_pyarrow(block)


@settings(max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["1,2,3\n", "1,2\n", "1,2,3,4\n", ",", "\r", "\n"]), max_size=4),
    st.integers(0, 4),
)
def test_any_other_block_is_declined_or_matches_too(pieces, place):
    block = "".join([*pieces[:place], f"{LONG},,\n", *pieces[place:]]).encode()
    columns = split_plain_rows(bytearray(block), ",", 3, range(3), {})
    assert columns is None or [c.to_pylist() for c in columns] == parse_with_pyarrow(block)


def test_a_block_of_nothing_but_separators_fits():
    columns = split_plain_rows(bytearray(b",,\n" * 1000), ",", 3, [0, 2], {0: TIME})
    assert [column.null_count for column in columns] == [1000, 1000]


@pytest.mark.parametrize("kind", PLAIN_CELLS, ids=str)
@settings(deadline=None)
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n"]))
def test_plain_cells_and_blanks_are_read_in_place(kind, data, line_end):
    cells = data.draw(st.lists(PLAIN_CELLS[kind] | st.just(""), min_size=1, max_size=5))
    assert read_column(cells, kind, line_end).type == kind


@pytest.mark.parametrize("kind", PLAIN_CELLS, ids=str)
@settings(max_examples=300, deadline=None)
@given(data=st.data(), slip=st.text("0139-.: /Teé", max_size=1))
def test_a_cell_with_a_slip_is_read_as_the_parser_reads_it_or_left_as_text(kind, data, slip):
    cell = data.draw(PLAIN_CELLS[kind])
    place = data.draw(st.integers(0, len(cell)))
    read_column([cell, cell[:place] + slip + cell[place + 1 :]], kind)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (INTEGER, "007"),
        (INTEGER, "9" * 9),
        (TIME, "2019-02-29 08:00:00"),
        (TIME, "2019-01-01 24:00:00"),
        (TIME, "9999-12-31 00:00:00"),
        (DECIMAL, "-"),
        (DECIMAL, "1.2.3"),
        (DECIMAL, "0.1234567890123456789"),
    ],
)
def test_a_cell_that_its_type_would_change_stays_text(kind, cell):
    assert read_column([cell], kind).to_pylist() == [cell]
