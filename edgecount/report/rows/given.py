"""Rows or blocks from the grower's own GeoJSON."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from edgecount.common.errors import EdgecountError
from edgecount.report.rows.drift import likeliest, moment_of
from edgecount.report.rows.found import find_blocks
from edgecount.report.rows.ground import Ground, as_points, northwards
from edgecount.report.rows.layout import Block, Row, looks_left, placed_cameras, reach_m
from edgecount.report.rows.track import GpsTrack, Leg, legs_of

_LARGEST_BYTES = 50_000_000
_BESIDE_M = 12.0  # the furthest from a row that its alley may be, drift and all
_OVERHANG_M = 3.0  # past a row's end or a block's edge, since a map is not drawn exactly
_FEWEST_STEPS_BESIDE = 8  # 2 m; a leg that shares less with a row only passes its end
_FULL_SHARE = 0.7  # of a leg's longest time beside a row, for another row to tell its alley
_NEAREST_ROW_M = 0.3  # a row that is nearer in front of the camera is the drift's doing
_FURTHEST_HALF_SPACINGS = 2.2  # beyond this, it is the row behind
_ROW_NAMES, _BLOCK_NAMES = ("row", "rowname", "rowid", "name", "id"), ("block", "blockname")


def _features(path: Path, ground: Ground) -> list[tuple[shapely.Geometry, dict[str, Any]]]:
    if path.stat().st_size > _LARGEST_BYTES:
        raise EdgecountError(
            f"it is over {_LARGEST_BYTES // 10**6} MB. Export this farm only.", path
        )
    features = []
    try:
        whole = json.loads(path.read_bytes())
        for feature in whole.get("features", [whole]):
            if feature["geometry"]:
                fields = {"id": feature.get("id")} | (feature.get("properties") or {})
                fields = {"".join(filter(str.isalpha, k.lower())): v for k, v in fields.items()}
                features.append((shapely.force_2d(shape(feature["geometry"])), fields))
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, ShapelyError) as error:
        raise EdgecountError(f"it is not GeoJSON features ({error}).", path) from error

    def to_metres(degrees: np.ndarray) -> np.ndarray:
        ground.check_near(places := ground.metres(*degrees.T), path)
        return np.column_stack([places.real, places.imag])

    return [(shapely.transform(one, to_metres), fields) for one, fields in features]


def _named(fields: dict[str, Any], keys: tuple[str, ...], default: object) -> str:
    name = next((fields[key] for key in keys if fields.get(key) not in (None, "")), default)
    return str(int(name) if isinstance(name, float) and name.is_integer() else name).strip()


def given_blocks(
    path: Path, ground: Ground, tracks: list[GpsTrack], spacing_m: float | None
) -> list[Block]:
    """Reads the grower's map, and lays the tracks over it.

    Lines are rows. Polygons name blocks, and with no lines the track gives their rows.
    """
    features = _features(path, ground)
    areas = [(one, fields) for one, fields in features if "Polygon" in one.geom_type]
    names = [_named(f, (*_BLOCK_NAMES, "name", "id"), n) for n, (_, f) in enumerate(areas, 1)]
    outlines = [shapely.make_valid(one).buffer(_OVERHANG_M) for one, _ in areas]
    rows: dict[str, dict[str, Row]] = defaultdict(dict)
    for number, (one, fields) in enumerate(
        (f for f in features if "LineString" in f[0].geom_type), 1
    ):
        line, name = (
            shapely.remove_repeated_points(shapely.line_merge(one, directed=True)),
            _named(fields, _ROW_NAMES, number),
        )
        around = (
            n for n, area in zip(names, outlines, strict=True) if area.contains(line.centroid)
        )
        block = _named(fields, _BLOCK_NAMES, next(around, "1"))
        if not isinstance(line, shapely.LineString) or line.length < 1 or name in rows[block]:
            raise EdgecountError(f"row '{name}' must be one line, of at least 1 m.", path)
        rows[block][name] = Row(name, line, line.length)
    if rows:
        blocks = [Block(name, list(own.values()), spacing_m) for name, own in rows.items()]
        _visit(blocks, tracks)
    else:
        blocks = []
        for name, outline in zip(names, outlines, strict=True):
            for part, found in enumerate(find_blocks(tracks, spacing_m, outline), 1):
                found.name = name if part == 1 else f"{name} ({part})"
                blocks.append(found)
    blocks = [block for block in blocks if any(row.visits for row in block.rows)]
    if not blocks:
        raise EdgecountError(f"the track runs along none of the rows or blocks in {path}.")
    return blocks


def _spacing_m(rows: list[Row]) -> float | None:
    middles = as_points(np.array([row.at(np.array(row.length / 2)) for row in rows]))
    lines = np.array([row.line for row in rows])
    apart = [np.sort(shapely.distance(middle, lines))[1:2] for middle in middles]
    return float(np.median(apart)) if len(rows) > 1 else None


def _axes(track: GpsTrack, rows: list[Row], tree: shapely.STRtree, signs: np.ndarray) -> np.ndarray:
    axes = np.zeros(len(track.places), complex)
    near, nearest = tree.query_nearest(as_points(track.places), _BESIDE_M, all_matches=False)
    for index in np.unique(nearest):
        row, own = rows[index], near[nearest == index]
        along = row.along(track.places[own])
        inside = (along > -_OVERHANG_M) & (along < row.length + _OVERHANG_M)
        axes[own] = inside * signs[index] * (row.at(along, 1) - row.at(along)) / 1j
    return axes


def _offsets(leg: Leg, rows: list[Row], tree: shapely.STRtree) -> dict[int, np.ndarray]:
    """How far to the left of each near row the antenna was, where it was beside it."""
    offsets = {}
    for index in tree.query(shapely.multipoints(as_points(leg.places[::16])), "dwithin", _BESIDE_M):
        along = rows[index].along(leg.places)
        beside = (along > 0) & (along < rows[index].length)
        if beside.sum() > _FEWEST_STEPS_BESIDE:
            offsets[index] = ((leg.places - rows[index].at(along)) / leg.axes).imag[beside]
    return offsets


def _visit(blocks: list[Block], tracks: list[GpsTrack]) -> None:
    rows, spacings, signs = [], [], []
    for block in blocks:
        block.spacing_m = block.spacing_m or _spacing_m(block.rows)
        axis = northwards(np.sqrt(sum(row.direction**2 for row in block.rows)))
        rows += block.rows
        spacings += [block.spacing_m] * len(block.rows)
        signs += [np.sign((row.direction / axis).real) or 1 for row in block.rows]
    tree = shapely.STRtree([row.line for row in rows])
    legs = [
        leg for track in tracks for leg in legs_of(track, _axes(track, rows, tree, np.array(signs)))
    ]
    beside = {
        leg: _offsets(leg, rows, tree)
        for leg in sorted(filter(placed_cameras, legs), key=moment_of)
    }
    if not (legs := [leg for leg, offsets in beside.items() if offsets]):
        return
    halves = [spacing / 2 if spacing else reach_m(legs) for spacing in spacings]
    errors = []
    for leg in legs:
        longest = max(map(len, beside[leg].values()))
        full = {
            i: leg.ends(left)
            for i, left in beside[leg].items()
            if len(left) > _FULL_SHARE * longest
        }
        errors.append(
            np.array([ends + way * halves[i] for i, ends in full.items() for way in (-1, 1)])
        )
    for leg, options, chosen in zip(legs, errors, likeliest(legs, errors)[1], strict=True):
        for camera in placed_cameras(leg):
            ahead = {
                index: looks_left(leg, camera) * (options[chosen].mean() - leg.ends(left).mean())
                for index, left in beside[leg].items()
            }
            nearest = min((m for m in ahead.values() if m > _NEAREST_ROW_M), default=np.inf)
            for index, metres in ahead.items():  # more than one, where rows lie end to end
                if (
                    nearest
                    <= metres
                    < min(nearest + halves[index], _FURTHEST_HALF_SPACINGS * halves[index])
                ):
                    rows[index].add_visit(leg, camera)
