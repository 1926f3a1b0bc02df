import pyarrow as pa
import pyarrow.csv as arrow_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from cabcast.tables.plain import split_plain_rows

cells = st.text("0a. é", max_size=3)


def parse_with_pyarrow(block):
    names = ["a", "b", "c"]
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(column_names=names),
        convert_options=arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return [column.to_pylist() for column in table.columns]


@given(st.lists(st.tuples(cells, cells, cells, st.sampled_from(["\n", "\r\n"])), min_size=1))
def test_regular_rows_take_the_short_cut_and_match_the_parser(rows):
    block = "".join(f"{a},{b},{c}{end}" for a, b, c, end in rows).encode()
    columns = split_plain_rows(block, ",", 3, range(3))
    assert [column.to_pylist() for column in columns] == parse_with_pyarrow(block)


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(["1,2,3\n", "1,2\n", "1,2,3,4\n", ",", "\r", "\n", '"']), max_size=4)
)
def test_any_other_block_is_declined_or_matches_too(pieces):
    block = "".join(pieces).encode()
    columns = split_plain_rows(block, ",", 3, range(3))
    assert columns is None or [c.to_pylist() for c in columns] == parse_with_pyarrow(block)
