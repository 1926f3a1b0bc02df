import pytest

from cabcast.sources.trips.tlc import tell_month, tell_service
from cabcast.tables import read_table


@pytest.mark.parametrize(
    ("name", "service", "month"),
    [
        ("fhvhv_tripdata_2021-01.parquet", "fhvhv", "2021-01"),
        ("Green_Tripdata_2021-01 (1).CSV.gz", "green", "2021-01"),
        ("yellow_tripdata_2021-01", "yellow", "2021-01"),
        ("nyc_yellow_tripdata_2021-01.csv", "yellow", "2021-01"),
        ("acme_tripdata_2021-01.csv", "acme", "2021-01"),
        ("yellow_tripdata_2021-01-15.csv", "yellow", None),
        ("yellow_tripdata_2021-01.part2.csv", "yellow", None),
        ("yellow_tripdata_2021-13.csv", "yellow", None),
        ("export_2021-01.csv", "fleet", None),
    ],
)
def test_a_name_tells_the_service_and_the_month(name, service, month):
    assert (tell_service(name, ["pickup_time", "zone"]), tell_month(name)) == (service, month)


def test_columns_tell_the_service_of_every_era(data):
    files = list(data.glob("trips/eras/*"))
    told = [tell_service("renamed.csv", read_table(file).columns) for file in files]
    assert told == [file.name.split("_")[0] for file in files]
