import pytest

from cabcast.operations.wording import reword_for_forms, reword_for_inbox


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Name the column of zones with --zone, or", 'Name the column of zones with `"zone"`, or'),
        ("Say so with --date-order day-first.", 'Say so with `"date_order": "day-first"`.'),
        ("Use --add if not (or --replace).", 'Use `"add": true` if not (or `"replace": true`).'),
        (
            "Give `--kind zone-names` or --feed NAME.",
            'Give `"kind": "zone-names"` or `"feed": "NAME"`.',
        ),
        ("As in `cabcast configure --timezone Asia/Baku`.", 'As in `"timezone": "Asia/Baku"`.'),
    ],
)
def test_an_option_becomes_a_key_of_the_options_file(message, expected):
    where = "Such settings go in the folder's `_options.json`."
    assert reword_for_inbox(message) == f"{expected} {where}"


def test_a_files_name_is_no_option():
    assert (
        reword_for_inbox("log--zone.csv is empty.\nNothing was stored.")
        == "log--zone.csv is empty."
    )


def test_an_option_becomes_a_field_of_the_form(store):
    assert (
        reword_for_forms("If it is right, use --replace.")
        == "If it is right, use the form's Replace."
    )
    with pytest.raises(Exception, match="holds no demand") as caught:
        store.choose_service()
    assert "cabcast ingest" not in reword_for_forms(str(caught.value))
