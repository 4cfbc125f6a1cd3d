"""Rows or blocks from the grower's own map."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import shapely

from edgecount.common.errors import EdgecountError
from edgecount.report.rows.drift import likeliest, moment_of
from edgecount.report.rows.found import find_blocks
from edgecount.report.rows.ground import Ground, as_points, northwards
from edgecount.report.rows.layout import Block, Row, looks_left, placed_cameras, reach_m
from edgecount.report.rows.maps import area_names, read_features, rows_of
from edgecount.report.rows.track import GpsTrack, Leg, legs_of

_BESIDE_M = 12.0  # the furthest from a row that its alley may be, drift and all
_OVERHANG_M = 3.0  # past a row's end or a block's edge, since a map is not drawn exactly
_FEWEST_STEPS_BESIDE = 8  # 2 m; a leg that shares less with a row only passes its end
_FULL_SHARE = 0.7  # of a leg's longest time beside a row, for another row to tell its alley
_NEAREST_ROW_M = 0.3  # a row that is nearer in front of the camera is the drift's doing
_FURTHEST_HALF_SPACINGS = 2.2  # beyond this, it is the row behind
_SAME_ROW_M = 0.5  # lines that lie this near for most of their length are one row


def given_blocks(
    path: Path,
    ground: Ground,
    tracks: list[GpsTrack],
    spacing_m: float | None,
    row_field: str | None,
) -> list[Block]:
    """Reads the grower's map, and lays the tracks over it.

    Lines or tree points are rows. Polygons name blocks, and alone leave their rows to the track.
    """
    features = read_features(path, ground)
    areas = [one for one in features if "Polygon" in one.shape.geom_type]
    names = area_names(areas)
    outlines = [shapely.make_valid(one.shape).buffer(_OVERHANG_M) for one in areas]
    rows: dict[str, dict[str, Row]] = defaultdict(dict)
    for name, block, line in rows_of(path, features, row_field):
        line = shapely.remove_repeated_points(line)
        around = (
            n for n, area in zip(names, outlines, strict=True) if area.contains(line.centroid)
        )
        block = block or next(around, "1")
        if line.length < 1 or name in rows[block]:
            raise EdgecountError(f"row '{name}' must be one line, of at least 1 m.", path)
        rows[block][name] = Row(name, line, line.length)
    _refuse_copies(path, [row for own in rows.values() for row in own.values()])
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


def _refuse_copies(path: Path, rows: list[Row]) -> None:
    tree = shapely.STRtree([row.line for row in rows])
    for index, row in enumerate(rows):
        samples = as_points(row.at(np.linspace(0, row.length, 11)))
        near = np.bincount(tree.query(samples, "dwithin", _SAME_ROW_M)[1], minlength=len(rows))
        near[index] = 0
        if near.max() > len(samples) / 2:
            other = rows[near.argmax()]
            raise EdgecountError(
                f"the rows '{row.name}' and '{other.name}' lie on each other. Keep one.", path
            )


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
