"""The files that the Forecast page offers."""

from collections import namedtuple

from cabcast.operations import results

File = namedtuple("File", ["name", "content"])


def read_file(store, service, name):
    found = store.read(lambda snapshot: results.read_file(snapshot, service, name))
    return found and File(*found)
