"""The grower's own map, in any projection: its lines, areas and tree points, with their names."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer
from pyproj.exceptions import ProjError
from scipy.spatial import KDTree

from edgecount.common.errors import EdgecountError
from edgecount.report.rows.ground import Ground, as_line, northwards, places_of

_SUFFIXES = (".geojson", ".json", ".shp", ".zip", ".kml", ".kmz", ".gpkg")
_EXPORT = "Export the rows as GeoJSON, a shapefile, KML or a GeoPackage"
_LARGEST_BYTES = 500_000_000
_OUR_OTHER_LAYERS = ("stretches", "trees", "zones", "track", "fruit")
_ROW_FIELDS = ("row(name|id|no|nr|num|number|code|label)?|(name|id|no|nr|num)row", "name", "id")
_BLOCK_FIELDS = ("block(name|id|no|nr|num|number|code)?",)
_OF_THE_FILE = re.compile(  # what KML and GIS programs add by themselves
    "description|timestamp|begin|end|altitudemode|tessellate|extrude|visibility|draworder|icon"
    "|fid|objectid|(shape)?(len|leng|length|area)m?"
)
_LEAST_ROW_GAP_M = 1.0  # across the rows, between tree points that name no row


class Feature(NamedTuple):
    """A shape in metres, with its fields as text by their names in small letters."""

    shape: shapely.Geometry
    fields: dict[str, str]


class MappedRow(NamedTuple):
    """One row of the map. It has no block if its fields name none."""

    name: str
    block: str
    line: shapely.Geometry


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.12g}"
    return "" if value is None else str(value).strip()


def read_features(path: Path, ground: Ground) -> list[Feature]:
    """Reads every layer that could be rows or blocks."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise EdgecountError(
            f"it is over {_LARGEST_BYTES // 10**6} MB. Export this farm only.", path
        )
    if path.suffix.lower() not in _SUFFIXES:
        raise EdgecountError(
            f"a {path.suffix or 'bare'} file is no map that is read. {_EXPORT}.", path
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL's own, about fields that are not used
            layers = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
            if "rows" in layers:
                layers = [name for name in layers if name not in _OUR_OTHER_LAYERS]
            return [one for layer in layers for one in _layer(path, layer, ground)]
    except (DataSourceError, DataLayerError, ProjError, shapely.errors.ShapelyError) as error:
        reason = (
            "it is damaged, or a part of it is missing" if path.stat().st_size else "it is empty"
        )
        raise EdgecountError(f"it cannot be read as a map: {reason}. {_EXPORT}.", path) from error


def _layer(path: Path, layer: str, ground: Ground) -> Iterator[Feature]:
    about, ids, shapes, columns = pyogrio.raw.read(
        path.absolute(), layer, force_2d=True, return_fids=True
    )
    to_degrees = Transformer.from_crs(about["crs"] or "EPSG:4326", "EPSG:4326", always_xy=True)
    names, values = list(map(_plain, about["fields"])), [column.tolist() for column in columns]
    if "json" in path.suffix.lower() and "id" not in names and (ids != np.arange(len(ids))).any():
        names, values = [*names, "id"], [*values, ids.tolist()]

    def to_metres(corners: np.ndarray) -> np.ndarray:
        places = ground.metres(*to_degrees.transform(*corners.T))
        return np.column_stack([places.real, places.imag])

    shapes = shapely.from_wkb(shapes)
    for number, (before, shape) in enumerate(
        zip(shapes, shapely.transform(shapes, to_metres), strict=True)
    ):
        if shape is None or shape.is_empty:
            continue
        fields = {name: _text(column[number]) for name, column in zip(names, values, strict=True)}
        if not np.isfinite(shapely.get_coordinates(before)).all():
            label = next(filter(None, fields.values()), f"number {number + 1}")
            raise EdgecountError(f"the feature '{label}' has a corner that is not a number.", path)
        ground.check_near(places_of(shape), path, every=True)
        yield Feature(shape, fields)


def _field_for(features: list[Feature], patterns: tuple[str, ...]) -> str | None:
    filled = dict.fromkeys(name for one in features for name, text in one.fields.items() if text)
    fits = (name for pattern in patterns for name in filled if re.fullmatch(pattern, name))
    return next(fits, None)


def area_names(areas: list[Feature]) -> list[str]:
    """Gives each area's name, or else its number."""
    field = _field_for(areas, (*_BLOCK_FIELDS, "name", "id")) or next(iter(_own_fields(areas)), "")
    return [one.fields.get(field) or str(number) for number, one in enumerate(areas, 1)]


def _own_fields(features: list[Feature]) -> list[str]:
    """The fields that someone has filled in, and that are not alike throughout."""
    names = dict.fromkeys(name for one in features for name in one.fields)
    kinds = {name: {one.fields.get(name, "") for one in features} for name in names}
    return [
        name
        for name, texts in kinds.items()
        if not _OF_THE_FILE.fullmatch(name) and any(texts) and len(texts) >= min(len(features), 2)
    ]


def _row_field(
    path: Path, features: list[Feature], asked: str | None, patterns: tuple[str, ...]
) -> str:
    """The field that names the rows, or an empty name if nothing does."""
    own = [name for name in _own_fields(features) if name != _field_for(features, _BLOCK_FIELDS)]
    if asked:
        if not any(one.fields.get(_plain(asked)) for one in features):
            raise EdgecountError(f"it has no field '{asked}'. It has: {', '.join(own)}.", path)
        return _plain(asked)
    telling = [
        Feature(one.shape, {name: one.fields.get(name, "") for name in own}) for one in features
    ]
    if field := _field_for(telling, patterns) or _field_for(features, patterns[:1]):
        return field
    if len(own) > 1:
        raise EdgecountError(
            f"which field names the rows? Give --row-field: {', '.join(own)}.", path
        )
    return next(iter(own), "")


def rows_of(path: Path, features: list[Feature], asked_field: str | None) -> list[MappedRow]:
    """Gives the map's rows: its lines, or if it has none, the lines through its tree points."""
    lines = [one for one in features if "LineString" in one.shape.geom_type]
    trees = [one for one in features if "Point" in one.shape.geom_type]
    if not lines:
        return _rows_of_trees(path, trees, asked_field) if len(trees) > 1 else []
    field, block_field = (
        _row_field(path, lines, asked_field, _ROW_FIELDS),
        _field_for(lines, _BLOCK_FIELDS),
    )
    rows = []
    for number, (shape, fields) in enumerate(lines, 1):
        name, block = fields.get(field, ""), fields.get(block_field or "", "")
        parts = shapely.get_parts(shapely.line_merge(shape, directed=True)).tolist() or [shape]
        if _lie_side_by_side(parts):  # all the rows as one feature, whose name is none of theirs
            block = block or (name if len(lines) > 1 else "")
            rows += [
                MappedRow(str(n), block or str(number), part) for n, part in enumerate(parts, 1)
            ]
        elif field and not name:
            raise EdgecountError(f"line number {number} has no {field}, as the others have.", path)
        else:
            line = parts[0] if len(parts) == 1 else _through(places_of(parts))
            rows.append(MappedRow(name or str(number), block, line))
    return rows


def _axis(places: np.ndarray) -> complex:
    return northwards(np.sqrt(np.square(places - places.mean()).sum() + 1e-9))


def _lie_side_by_side(parts: list[shapely.Geometry]) -> bool:
    """Or else end to end, as one row with a track across it does."""
    if len(parts) < 2:
        return False
    along = (places_of(parts) / _axis(places_of(parts[0]))).real
    return bool(shapely.length(parts).sum() > 1.5 * np.ptp(along))


def _through(places: np.ndarray) -> shapely.Geometry:
    return as_line(places[(places / _axis(places)).real.argsort()])


def _rows_of_trees(path: Path, trees: list[Feature], asked_field: str | None) -> list[MappedRow]:
    """A row runs on for half a tree's spacing past its first and last trunks."""
    block_field = _field_for(trees, _BLOCK_FIELDS) or ""
    field = _field_for(trees, _ROW_FIELDS[:1])
    repeated = [
        name
        for name in _own_fields(trees)
        if len({one.fields.get(name) for one in trees}) < len(trees) / 2
    ]
    if asked_field or (not field and set(repeated) - {block_field}):
        shared = [
            Feature(one.shape, {name: one.fields.get(name, "") for name in repeated})
            for one in trees
        ]
        field = _row_field(path, trees if asked_field else shared, asked_field, _ROW_FIELDS[:1])
    points = [(place, one.fields) for one in trees for place in places_of(one.shape).tolist()]
    places = np.array([place for place, _ in points])
    names = [fields.get(field, "") for _, fields in points] if field else _numbered_across(places)
    groups: dict[tuple[str, str], list[complex]] = {}
    for (place, fields), name in zip(points, names, strict=True):
        groups.setdefault((name, fields.get(block_field, "")), []).append(place)
    rows = []
    for (name, block), own in groups.items():
        axis = _axis(np.array(own))
        turned = np.sort(np.array(own) / axis)
        if not name or len(own) < 2 or np.abs(np.diff(turned.imag)).max() > 2 * _LEAST_ROW_GAP_M:
            raise EdgecountError(
                f"the trees of row '{name}' are not in one line. Check their {field or 'places'}.",
                path,
            )
        half = np.median(np.diff(turned.real)) / 2
        line = as_line(np.r_[turned[0] - half, turned, turned[-1] + half] * axis)
        rows.append(MappedRow(name, block, line.simplify(_LEAST_ROW_GAP_M / 4)))
    return rows


def _numbered_across(places: np.ndarray) -> list[str]:
    """A tree's nearest neighbour is in its own row. Rows are numbered from the west or south."""
    corners = np.column_stack([places.real, places.imag])
    steps = places[KDTree(corners).query(corners, 2)[1][:, 1]] - places
    axis = northwards(np.sqrt(np.square(steps).sum() + 1e-9))
    across = (places / axis).imag * (1 if (1j * axis * (1 - 1j)).real > 0 else -1)
    order = np.sort(across)
    starts = order[1:][np.diff(order) > _LEAST_ROW_GAP_M]
    return [str(number + 1) for number in starts.searchsorted(across, "right").tolist()]
