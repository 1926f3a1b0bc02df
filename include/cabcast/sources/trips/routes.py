"""The two ends of a route: a list of [longitude, latitude] points, or WKT."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.tables.arrow import to_numpy

_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_LON, _LAT = f"(?P<lon>{_NUMBER})", f"(?P<lat>{_NUMBER})"
_FIRST = rf"""^(?:[^\d]*\[|(?:SRID=\d+;)?\s*[A-Za-z ]+\([(\s]*)\s*{_LON}[\s,]+{_LAT}"""
_LAST_IN_LIST = rf"\]\s*,\s*\[\s*{_LON}\s*,\s*{_LAT}[^\[]*$"
_LAST_IN_WKT = rf",\s*{_LON}\s+{_LAT}[^,]*$"
_END_CHARACTERS = 160  # enough for one point, so that a long route's middle is not searched

Points = tuple[np.ndarray, np.ndarray]  # longitudes and latitudes, NaN where a row has none


def read_starts(routes: pa.Array) -> Points:
    return _extract(routes.cast(pa.string()), _FIRST)


def read_ends(routes: pa.Array) -> Points:
    """NaN for a route of a single point."""
    tails = pc.binary_slice(routes.cast(pa.string()).view(pa.binary()), -_END_CHARACTERS, 1 << 30)
    listed, drawn = (_extract(tails, pattern) for pattern in (_LAST_IN_LIST, _LAST_IN_WKT))
    return np.fmax(listed[0], drawn[0]), np.fmax(listed[1], drawn[1])


def _extract(texts: pa.Array, pattern: str) -> Points:
    lon, lat = pc.extract_regex(texts, pattern).flatten()
    return to_numpy(lon.cast(pa.float64())), to_numpy(lat.cast(pa.float64()))
