"""How long a cab takes from zone to zone, and where each zone's trips end."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import shortest_path

from cabcast.core.errors import CabcastError
from cabcast.store import paths
from cabcast.store.measures import Travel, read_travel
from cabcast.store.side_tables import ZoneBook
from cabcast.store.snapshot import Snapshot

STEP_SECONDS = 600
MAX_MOVE_ZONES = 2_000

_MOST_STEPS = 144
_SHORTEST_MINUTES = 1  # a meter that ran for less was started by mistake
_WELL_TRAVELLED = 3  # trips
_BEST_SHORT_CUT = 0.5  # of the time along well-travelled pairs; any less is a faulty record
_FASTEST = 3  # times the fleet's usual pace on the map, for a pair that is not well travelled
_NO_PLACE = re.compile(r"(?i)unknown.*|undefined|other|outside.*|out of .*|n/?[av]")
_FAULTY_SHARE, _PAIRS_TRIED = 0.1, 5_000  # of well-travelled pairs, in the test for a placeholder
_MINUTES_PER_KM = 1.3 * 5  # as the crow flies: 12 km/h, on roads that are 1.3 times as long
_KM_PER_DEGREE = 111.2
_PRIOR_TRIPS = 5  # of each zone, which end like the city's


def count_steps(minutes: np.ndarray) -> np.ndarray:
    """Rounded up, and at least one."""
    return np.ceil(60 * minutes / STEP_SECONDS - 1e-6).clip(1, _MOST_STEPS).astype(np.int64)


@dataclass(frozen=True)
class Roads:
    """Origins × destinations. `minutes` is infinite where no way is known."""

    zones: tuple[str, ...]
    minutes: np.ndarray
    shares: np.ndarray  # of the origin's trips
    centres: np.ndarray | None = None  # zones × (longitude, latitude); NaN with no shape

    @cached_property
    def steps(self) -> np.ndarray:
        return count_steps(self.minutes)

    def find(self, zones: Iterable[str]) -> np.ndarray:
        places = {zone: place for place, zone in enumerate(self.zones)}
        return np.array([places[zone] for zone in zones], np.int64)

    def deliver(self, pickups: np.ndarray) -> np.ndarray:
        """The drop-offs that these pickups bring within the same steps. Both are steps × zones."""
        dropoffs = np.zeros(pickups.shape)
        for lag in np.unique(self.steps[self.steps < len(pickups)]):
            dropoffs[lag:] += pickups[:-lag] @ (self.shares * (self.steps == lag))
        return dropoffs


def find_travel(snapshot: Snapshot, service: str) -> Travel | None:
    """None if no stored trip says where it ended."""
    has_routes = snapshot.list_files(paths.of_service(paths.ROUTES, service))
    return read_travel(snapshot, service) if has_routes else None


def build_roads(
    zones: tuple[str, ...], travel: Travel | None, book: ZoneBook, pickups: np.ndarray
) -> Roads:
    """`zones` include those of `travel`. Without it, trips end where `pickups` begin."""
    if len(zones) > MAX_MOVE_ZONES:
        raise CabcastError(
            f"Moves are planned for at most {MAX_MOVE_ZONES:,} zones, and there are "
            f"{len(zones):,}. Use larger zones."
        )
    trips, timed = np.zeros((len(zones),) * 2), np.full((len(zones),) * 2, np.inf)
    if travel:
        places = np.array([zones.index(zone) for zone in travel.zones], int)
        pairs = places[travel.origins], places[travel.destinations]
        trips[pairs] = travel.trips
        timed[pairs] = np.where(travel.minutes >= _SHORTEST_MINUTES, travel.minutes, np.inf)
    centres = _locate_centres(zones, book)
    is_mapped = np.isfinite(centres[:, 0])
    is_nowhere = ~is_mapped & _find_placeholders(zones, book, timed, trips)
    timed[is_nowhere] = timed[:, is_nowhere] = np.inf
    on_map = _measure_map(centres, timed, trips)
    minutes = _fill_from_trips(timed, trips, is_mapped | ~is_mapped.any(), on_map)
    minutes = np.where(np.isinf(minutes), on_map, minutes)
    others = np.where(np.eye(len(zones)), np.inf, minutes)
    if len(zones) > 1 and np.isinf(others).all():
        raise CabcastError(
            "The store does not know how long it takes from zone to zone. Ingest a trip log with "
            "drop-off zones and times, or the zones' shapes."
        )
    # A trip within a zone, if none was timed, goes about half way to the next.
    within = timed.diagonal()
    np.fill_diagonal(minutes, np.where(np.isinf(within), others.min(axis=1) / 2, within))
    ends = trips.sum(axis=0) if trips.any() else pickups
    trips += _PRIOR_TRIPS * (ends + 1e-9) / (ends + 1e-9).sum()
    trips *= np.isfinite(minutes) | np.eye(len(zones), dtype=bool)
    return Roads(zones, minutes, trips / trips.sum(axis=1, keepdims=True), centres)


def measure_km(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """As the crow flies, from each longitude and latitude to each."""
    east, north = (starts[:, None] - ends).transpose(2, 0, 1)
    return _KM_PER_DEGREE * np.hypot(east * np.cos(np.radians(ends[:, 1])), north)


def _find_placeholders(
    zones: tuple[str, ...], book: ZoneBook, timed: np.ndarray, trips: np.ndarray
) -> np.ndarray:
    """Codes for "unknown", found by name, or because detours through them beat direct trips."""
    names = book.names_by_id
    is_named = [bool(_NO_PLACE.fullmatch(names.get(zone) or zone)) for zone in zones]
    either = np.where(np.isfinite(timed), timed, timed.T)
    np.fill_diagonal(either, np.inf)
    pairs = np.argwhere(np.isfinite(timed) & np.isfinite(either) & (trips >= _WELL_TRAVELLED))
    starts, ends = pairs[:: len(pairs) // _PAIRS_TRIED + 1].T
    detours = either[starts] + either.T[ends]
    short_cuts = (detours < _BEST_SHORT_CUT * timed[starts, ends, None]).sum(axis=0)
    return is_named | (short_cuts > _FAULTY_SHARE * np.isfinite(detours).sum(axis=0) + 1)


def _fill_from_trips(
    timed: np.ndarray, trips: np.ndarray, may_cross: np.ndarray, on_map: np.ndarray
) -> np.ndarray:
    """A pair takes its own time, else that of the way back, else that of a chain of pairs."""
    is_timed = np.isfinite(timed)
    direct = np.where(is_timed, timed, timed.T)
    is_sure = np.where(is_timed, trips, trips.T) >= _WELL_TRAVELLED
    chained = _chain(np.where(is_sure, direct, np.inf), may_cross)
    # A rare pair's time may be faulty, so it gets a floor: from the well-travelled route, or
    # failing that the median rare pair, and from the map.
    rare = direct[np.isfinite(direct) & ~is_sure]
    likely = np.where(np.isinf(chained), np.median(rare) if rare.size else 0, chained)
    least = np.maximum(_BEST_SHORT_CUT * likely, np.nan_to_num(on_map, posinf=0) / _FASTEST)
    least *= ~(is_sure & np.isfinite(direct))
    minutes = np.maximum(np.where(np.isfinite(direct), direct, chained), least)
    return np.where(np.isinf(minutes), np.maximum(_chain(minutes, may_cross), least), minutes)


def _chain(minutes: np.ndarray, may_cross: np.ndarray) -> np.ndarray:
    """Shortest paths. A zone that is not in `may_cross` can only start or end one."""
    chained = shortest_path(np.where(np.isinf(minutes) | ~may_cross[:, None], 0, minutes))
    for zone in np.flatnonzero(~may_cross):
        onward = np.flatnonzero(np.isfinite(minutes[zone]) & may_cross)
        chained[zone] = (minutes[zone, onward, None] + chained[onward]).min(0, initial=np.inf)
    return chained


def _measure_map(centres: np.ndarray, timed: np.ndarray, trips: np.ndarray) -> np.ndarray:
    """From centre to centre, at the median pace of the timed trips."""
    km = measure_km(centres, centres)
    is_known = np.isfinite(timed) & (km > 0)
    pace = _MINUTES_PER_KM
    if is_known.any():
        paces, weights = timed[is_known] / km[is_known], trips[is_known]
        pace = np.quantile(paces, 0.5, weights=weights, method="inverted_cdf")
    return np.fmin(pace * km, np.inf)


def _locate_centres(zones: tuple[str, ...], book: ZoneBook) -> np.ndarray:
    """Longitudes and latitudes as zones × 2, NaN for a zone with no shape."""
    shapes = book.load_shapes()
    polygons = dict(zip(shapes.zones, shapes.polygons, strict=True)) if shapes else {}
    return np.array(
        [polygons[zone].centroid.coords[0] if zone in polygons else (np.nan,) * 2 for zone in zones]
    )
