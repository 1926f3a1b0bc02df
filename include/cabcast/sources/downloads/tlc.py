"""Where TLC's trips and zones are published."""

from contextlib import suppress

from cabcast.core.errors import CabcastError, OutageError
from cabcast.sources.downloads.http import MissingFileError
from cabcast.sources.downloads.months import TripMonth
from cabcast.sources.downloads.remote import (
    RemoteFile,
    RemoteSource,
    find_offline_file,
    find_offline_folder,
    read_url,
)

TLC_URL = "https://d37ci6vzurychx.cloudfront.net"
# TLC withdrew its CSV files in 2022. DataTalksClub keeps copies of some.
CSV_ARCHIVE_URL = "https://github.com/DataTalksClub/nyc-tlc-data/releases/download"
ZONE_FILES = {"zone names": "taxi_zone_lookup.csv", "zone shapes": "taxi_zones.zip"}
_CHECK_URL = "If the file has moved, set CABCAST_TLC_URL, or CABCAST_TLC_CSV_URL for a CSV."


class NotPublishedError(CabcastError):
    """The month is recent, and its file is still to come."""


def find_trips(month: TripMonth) -> tuple[RemoteSource, str]:
    """The month's file, and the edition that is on offer now."""
    try:
        remote = _locate_trips(month)
        return remote, remote.ask_edition()
    except MissingFileError as error:
        if month.is_recent:
            raise NotPublishedError(f"{month} is not published yet: {error}") from None
        remedy = _CHECK_URL
        if find_offline_folder():
            remedy = "Put the file there."
        elif month.format == "csv":
            remedy = "The CSV archive has only some months: fetch this one as Parquet."
        raise MissingFileError(f"{error} {remedy}") from None
    except OutageError as error:
        raise OutageError(f"{error} {_CHECK_URL}") from None


def find_zones(name: str) -> RemoteSource | None:
    """None if there is an offline folder and it lacks the file."""
    if folder := find_offline_folder():
        with suppress(MissingFileError):
            return find_offline_file(folder, name)
        return None
    return RemoteFile(name, f"{read_url('CABCAST_TLC_URL', TLC_URL)}/misc/{name}")


def _locate_trips(month: TripMonth) -> RemoteSource:
    parquet, packed_csv, csv = (month.stem + end for end in (".parquet", ".csv.gz", ".csv"))
    if folder := find_offline_folder():
        names = (packed_csv, csv) if month.format == "csv" else (parquet, packed_csv, csv)
        return find_offline_file(folder, *names)
    if month.format == "csv":
        archive = read_url("CABCAST_TLC_CSV_URL", CSV_ARCHIVE_URL)
        return RemoteFile(packed_csv, f"{archive}/{month.service}/{packed_csv}")
    url = f"{read_url('CABCAST_TLC_URL', TLC_URL)}/trip-data/{parquet}"
    return RemoteFile(parquet, url, is_overdue=not month.is_recent)
