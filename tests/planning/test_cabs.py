from collections import Counter

import numpy as np
import pytest

from cabcast.core.errors import CabcastError
from cabcast.planning.cabs import read_cabs
from cabcast.sources.zones.names import ZoneName
from cabcast.store.side_tables import ZoneBook


@pytest.fixture
def read(tmp_path):
    def read(text, idle=()):
        (tmp_path / "cabs.csv").write_text(text)
        book = ZoneBook({"2": ZoneName("Port")}, None)
        return read_cabs(tmp_path / "cabs.csv", ("1", "2"), book, idle=idle)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "zone,cabs\n1,2\n2,1\n",
        "Zone;Idle cabs\n1.0;1\nport;1\n1;1\n2;\nTotal;3\n",
        "zone\n1\n2\n1\n",
        "cab,zone\n7,2\n8,1\n9,2\n7,1\n",
        "plate,zone,status\nA,1,Idle\nB,1,free\nC,2,idle\nD,2,hired\nE,,idle\n",
    ],
)
def test_each_form_gives_the_same_cabs(read, text):
    rows = read(text)
    assert Counter(rows.zones.repeat(rows.cabs)) == {"1": 2, "2": 1}
    assert rows.free_in_minutes is None


def test_a_list_with_no_rows_means_that_all_are_busy(read):
    rows = read("cab_id,zone\n")
    assert (rows.cabs.size, rows.ids.size, rows.warnings) == (0, 0, ("The file lists no cab.",))


def test_ids_stay_as_written_and_a_position_that_cannot_be_read_is_unknown(read):
    rows = read("cab_id,zone,lat,lon\n007,1,40.7,-74\n7,2,no fix,\n")
    assert rows.ids.tolist() == ["007", "7"]
    np.testing.assert_array_equal(rows.points, [[-74, 40.7], [np.nan] * 2])


def test_the_fleets_own_words_show_which_column_has_the_statuses(read):
    text = "cab,zone,doing\nA,1,ON RANK\nB,1,POB\n"
    assert read(text, ["On Rank"]).ids.tolist() == ["A"]
    with pytest.raises(CabcastError, match="has a word of --idle"):
        read(text, ["Clear"])


def test_a_busy_cab_may_say_when_it_comes_free(read):
    rows = read("cab_id,zone,status,free_in_minutes\n1,1,idle,\n2,2,hired,12\n3,2,off duty,\n")
    assert (rows.zones.tolist(), rows.free_in_minutes.tolist()) == (["1", "2"], [0, 12])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zone,cabs\n1,-2\n", "whole numbers from 0"),
        ("zone,cabs\n1,2.5\n", "not 2.5"),
        ("zone,cabs\n1,1e30\n", "at most 1,000,000"),
        ("zone,cabs\n1,many\n", "is not a number"),
        ("zone,fleet\n1,5\n2,8\n", "one cab or several"),
        ("zone,cabs\n77,5\n", "no cab in a zone of the store"),
        ("place,cabs\n1,5\n", "Name it with --zone"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(CabcastError, match=message):
        read(text)
