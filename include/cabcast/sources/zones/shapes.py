"""Zone shapes, from GeoJSON or a shapefile, in longitude and latitude."""

import io
import struct
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa
import shapely

from cabcast.core.errors import CabcastError
from cabcast.core.zone_ids import sort_zones
from cabcast.filesystem import Location
from cabcast.sources.zones.grid import PolygonGrid
from cabcast.sources.zones.names import ZoneName, identify_zones, write_geojson
from cabcast.tables import ReadOptions
from cabcast.tables.archives import open_archive
from cabcast.tables.opening import load_json
from cabcast.tables.table import hold_arrays

# Every street block of a large city takes a tenth of this.
MAX_SHAPE_BYTES = 300_000_000

_SHAPEFILE_PARTS = (".shp", ".dbf", ".prj", ".cpg")
_NOT_GEOMETRY = (ValueError, TypeError, LookupError, AttributeError, shapely.errors.ShapelyError)

_Feature = dict[str, Any]


class _StoredFeature(msgspec.Struct):
    """Without the geometry, which GEOS parses three times as fast as Python."""

    properties: dict[str, Any]


class _Stored(msgspec.Struct):
    features: list[_StoredFeature]


@dataclass(frozen=True, eq=False)
class ZoneShapes:
    """One (multi)polygon for each zone, and the names that came with them."""

    zones: tuple[str, ...]
    polygons: np.ndarray
    names: dict[str, ZoneName]

    def locate(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Each point's place in `zones`, or -1 where it is blank or lies in none."""
        return self._grid.locate(np.asarray(lon, float), np.asarray(lat, float))

    def to_bytes(self) -> bytes:
        """GeoJSON, which `from_bytes` and any GIS read."""
        geometries = zip(self.zones, shapely.to_geojson(self.polygons), strict=True)
        return write_geojson(dict(geometries), self.names)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        records = [each.properties for each in msgspec.json.decode(content, type=_Stored).features]
        return cls(
            zones=tuple(record["zone_id"] for record in records),
            polygons=shapely.get_parts(shapely.from_geojson(content)),
            names={r["zone_id"]: ZoneName(r["name"], r["borough"]) for r in records if r["name"]},
        )

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Leaves out the grid, whose locks cannot be pickled."""
        return type(self), (self.zones, self.polygons, self.names)

    @cached_property
    def _grid(self) -> PolygonGrid:
        return PolygonGrid(self.polygons)


def read_zone_shapes(location: Location, options: ReadOptions | None = None) -> ZoneShapes:
    """Read GeoJSON, a zipped shapefile, or a .shp with its other files beside it.

    Features that share an id make one zone. `options` may name the properties.
    """
    _check_size(location, location.size())
    with location.open() as stream:
        is_zip = stream.read(2) == b"PK"
    if is_zip or location.name.lower().endswith(".shp"):
        read_parts = _unzip_shapefile if is_zip else _gather_shapefile
        features, crs = _parse_shapefile(location, read_parts(location))
    else:
        features, crs = _parse_geojson(location)

    polygons, records = _keep_areas(location, features)
    columns = dict.fromkeys(column for record in records for column in record)
    arrays = {c: pa.array([_as_text(r.get(c)) for r in records], pa.string()) for c in columns}
    ids, names = identify_zones(hold_arrays(arrays, options, location.name))
    parts = defaultdict(list)
    for zone, polygon in zip(ids, _move_to_lon_lat(location, polygons, crs), strict=True):
        parts[zone].append(polygon)
    zones = sort_zones(zone for zone in parts if zone)
    return ZoneShapes(zones, np.array([shapely.union_all(parts[zone]) for zone in zones]), names)


def _check_size(location: Location, size: int) -> None:
    if size > MAX_SHAPE_BYTES:
        raise CabcastError(
            f"{location.name} holds {size / 1e6:,.0f} MB, and zone shapes may take "
            f"{MAX_SHAPE_BYTES // 10**6} MB. Simplify the outlines."
        )


def _parse_geojson(location: Location) -> tuple[list[_Feature], str | None]:
    document = load_json(location)
    try:
        features = [document] if document["type"] == "Feature" else list(document["features"])
        return features, document["crs"]["properties"]["name"] if document.get("crs") else None
    except (TypeError, KeyError) as error:
        raise CabcastError(
            f"{location.name} is not a GeoJSON FeatureCollection. Export the zones as GeoJSON."
        ) from error


def _unzip_shapefile(location: Location) -> dict[str, bytes]:
    with open_archive(location, location.name) as archive:
        paths = {PurePosixPath(name.lower()): archive.getinfo(name) for name in archive.namelist()}
        # macOS adds a hidden twin of each file.
        layers = [path for path in paths if path.suffix == ".shp" and path.name[0] != "."]
        if len(layers) != 1:
            raise CabcastError(
                f"{location.name} holds {len(layers)} shapefiles, not one. "
                "Unzip it and give the files that you want."
            )
        wanted = [path for path in map(layers[0].with_suffix, _SHAPEFILE_PARTS) if path in paths]
        _check_size(location, sum(paths[path].file_size for path in wanted))
        return {path.suffix: archive.read(paths[path]) for path in wanted}


def _gather_shapefile(location: Location) -> dict[str, bytes]:
    stem = location.name.lower().removesuffix(".shp")
    beside = {file.name.lower().removeprefix(stem): file for file in location.parent.children()}
    return {part: beside[part].read_bytes() for part in _SHAPEFILE_PARTS if part in beside}


def _parse_shapefile(
    location: Location, parts: dict[str, bytes]
) -> tuple[list[_Feature], str | None]:
    import shapefile

    if ".dbf" not in parts:
        raise CabcastError(
            f"{location.name} lacks its .dbf file, which holds the zone ids. Add it."
        )
    try:
        reader = shapefile.Reader(
            shp=io.BytesIO(parts[".shp"]),
            dbf=io.BytesIO(parts[".dbf"]),
            encoding=parts.get(".cpg", b"utf-8").decode().strip(),
            encodingErrors="replace",
        )
        features = [dict(feature) for feature in reader.__geo_interface__["features"]]
    except (shapefile.ShapefileException, struct.error, ValueError, LookupError) as error:
        raise CabcastError(
            f"{location.name} is a damaged shapefile ({error}). Download or export it again."
        ) from error
    return features, parts[".prj"].decode(errors="replace") if ".prj" in parts else None


def _keep_areas(location: Location, features: list[_Feature]) -> tuple[np.ndarray, list[_Feature]]:
    """The features that enclose something, with self-crossings mended, and their properties."""
    try:
        features = [feature for feature in features if feature.get("geometry")]
        drawn = np.array([shapely.geometry.shape(feature["geometry"]) for feature in features])
        records = [{"id": f.get("id"), **(f.get("properties") or {})} for f in features]
        areas = np.flatnonzero(shapely.get_dimensions(drawn.astype(object)) == 2)
        mended = shapely.make_valid(
            shapely.force_2d(drawn[areas].astype(object)), method="structure", keep_collapsed=False
        )
    except _NOT_GEOMETRY as error:
        raise CabcastError(
            f"{location.name} has a feature that is not valid geometry ({error}). Export it again."
        ) from error
    solid = shapely.area(mended) > 0
    if not solid.any():
        raise CabcastError(f"{location.name} has no polygons. Each zone needs its outline.")
    return mended[solid], [records[place] for place in areas[solid]]


def _move_to_lon_lat(location: Location, polygons: np.ndarray, crs: str | None) -> np.ndarray:
    if crs:
        import pyproj

        try:
            transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        except pyproj.exceptions.ProjError as error:
            raise CabcastError(
                f"{location.name} is in an unknown projection. Export it in WGS 84 (EPSG:4326)."
            ) from error
        polygons = shapely.transform(polygons, transformer.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(polygons)) <= (180, 90)).all():
        raise CabcastError(
            f"{location.name} has coordinates that are not longitude and latitude. "
            "Export it in WGS 84 (EPSG:4326), or keep a shapefile's .prj file with it."
        )
    return shapely.make_valid(polygons, method="structure", keep_collapsed=False)


def _as_text(value: object) -> str | None:
    """An undecodable character in a name is no reason to refuse the shapes."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).replace("\ufffd", "?")
    return text.encode(errors="replace").decode().strip() or None
