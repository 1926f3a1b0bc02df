import holidays
import numpy as np
import pytest

import cabcast
from cabcast.core.errors import CabcastError
from cabcast.sources.holidays import list_holidays, name_region


def test_every_region_on_offer_is_found_in_any_letter_case():
    for country, parts in holidays.list_supported_countries(include_aliases=False).items():
        for region in (country, *(f"{country}-{part}" for part in parts)):
            assert name_region(region.swapcase()) == region


@pytest.mark.parametrize(
    ("typed", "region"),
    [("us_ny", "US-NY"), ("gb-scotland", "GB-SCT"), ("CH stadt-zurich", "CH-Stadt Zurich")],
)
def test_a_region_may_be_typed_loosely(typed, region):
    assert name_region(typed) == region


def test_a_citys_own_holiday_is_kept(tmp_path):
    assert cabcast.configure(tmp_path, holidays="de-AUGSBURG").holidays == "DE-Augsburg"
    peace_festival = np.datetime64("2023-08-08")
    assert peace_festival in list_holidays("DE-Augsburg").dates
    assert peace_festival not in list_holidays("DE-BY").dates


@pytest.mark.parametrize(("region", "hint"), [("XX", "DE or US-NY"), ("GB-X", "GB has ENG, NIR")])
def test_an_unknown_region_gets_the_choices(region, hint):
    with pytest.raises(CabcastError, match=hint):
        name_region(region)


def test_a_country_whose_main_holidays_need_a_region_says_so(tmp_path, caplog):
    for region in ("NL", "gb-eng"):
        cabcast.configure(tmp_path, holidays=region)
    assert not caplog.text
    cabcast.configure(tmp_path, holidays="gb")
    assert "Easter Monday" in caplog.text
    assert 'holidays="GB-ENG"' in caplog.text


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_calendar_that_lacks_some_years_gives_no_raw_warning():
    list_holidays.cache_clear()
    diwali = np.datetime64("2023-11-12")
    assert diwali in list_holidays("IN").dates


def test_an_ordinary_sunday_is_no_holiday_in_sweden():
    dates = list_holidays("SE").dates
    assert np.datetime64("2024-06-06") in dates
    assert np.datetime64("2024-09-15") not in dates
