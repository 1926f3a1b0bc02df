import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.wording import command, option, speaking
from cabcast.filesystem import locate
from cabcast.operations.wording import Forms, OptionsFile, explain_refusal


@pytest.mark.parametrize(
    ("spell", "expected"),
    [
        (lambda: option("zone"), '`"zone"`'),
        (lambda: option("date-order", "day-first"), '`"date_order": "day-first"`'),
        (lambda: option("add"), '`"add": true`'),
        (lambda: option("status", "WORD=STATE"), '`"statuses": {"WORD": "STATE"}`'),
        (lambda: command("configure", timezone="Asia/Baku"), '`"timezone": "Asia/Baku"`'),
    ],
)
def test_an_option_becomes_a_key_of_the_options_file(spell, expected):
    with speaking(OptionsFile):
        refusal = CabcastError(f"Use {spell()}.")
    where = "Such settings go in the folder's `_options.json`."
    assert explain_refusal(refusal, locate("inbox")) == f"Use {expected}. {where}"


def test_a_files_name_is_no_option():
    refusal = CabcastError(f"{locate('inbox')}/log--zone.csv is empty.")
    assert explain_refusal(refusal, locate("inbox")) == "log--zone.csv is empty."


def test_an_option_becomes_a_field_of_the_form(store):
    with speaking(Forms):
        assert option("replace") == "the form's Replace"
        with pytest.raises(CabcastError, match=r"holds no demand yet.*Backfill some months"):
            store.choose_service()
