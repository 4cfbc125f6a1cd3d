"""The whole report as one GeoPackage, with each fruit, the track that was driven, and the date."""

import datetime
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely

from edgecount.report.findings import Findings
from edgecount.report.rows.ground import as_line
from edgecount.survey.reader import DriveRecord

_FRUIT_AT_ONCE = 200_000  # which bounds the memory
_TRACK_WITHIN_M = 0.05

Columns = Mapping[str, Any]


def _date(drive: DriveRecord, time_s: float) -> str | None:
    utc = drive.utc(time_s)
    return (
        None
        if utc is None
        else f"{datetime.datetime.fromtimestamp(utc, datetime.timezone.utc):%Y-%m-%d}"
    )


def _column(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    if any(isinstance(value, str) for value in values) or all(value is None for value in values):
        return np.array(
            [value and value.encode(errors="backslashreplace").decode() for value in values], object
        )
    return np.array(values, float if None in values else None)


def _fruit(found: Findings) -> Iterator[tuple[np.ndarray, Columns]]:
    """Each counted fruit is drawn on its row's line, where the camera passed it."""
    parts: list[tuple[np.ndarray, np.ndarray, list[str | None]]] = []
    placed = [row for row in found.rows if row.block.mapped and row.count]
    for row in placed:
        for name, side in row.sides.items():
            visit = next(v for v in row.row.visits if v.side == name and v.drive in found.drives)
            labels = [row.block.name, row.row.name, name, _date(visit.drive, visit.times_s[0])]
            parts.append((row.row.at(side.along), side.along, labels))
        if row is placed[-1] or sum(len(along) for _, along, _ in parts) > _FRUIT_AT_ONCE:
            places, along, each = zip(*parts, strict=True)
            counts = list(map(len, along))
            texts = (_column(values).repeat(counts) for values in zip(*each, strict=True))
            columns = dict(zip(("block", "row", "side", "date"), texts, strict=True))
            assert found.ground is not None
            points = shapely.points(found.ground.degrees(np.concatenate(places)))
            yield points, columns | {"along_m": np.concatenate(along).round(2)}
            parts = []


def geopackage(
    found: Findings, layers: Mapping[str, tuple[list[dict[str, Any]], np.ndarray]], date: str | None
) -> bytes:
    """Gives the file. `layers` has the records of each of the others, and its shapes in degrees."""
    assert found.ground is not None
    with tempfile.TemporaryDirectory() as folder:
        path, written = Path(folder, "report.gpkg"), set()

        def write(layer: str, shapes: np.ndarray, columns: Columns) -> None:
            pyogrio.raw.write(
                path,
                shapely.to_wkb(shapes),
                list(map(_column, columns.values())),
                list(columns),
                layer=layer,
                geometry_type=shapes[0].geom_type,
                crs="EPSG:4326",
                append=layer in written,
                layer_options={"SPATIAL_INDEX": "NO"} if layer == "fruit" else {},
            )
            written.add(layer)

        for name, (records, shapes) in layers.items():
            columns = {field: [one[field] for one in records] for field in records[0]}
            write(name, shapes, columns | {"date": [date] * len(records)})
        tracks = [track for track in found.tracks if track.drive in found.drives]
        lines = [as_line(track.places).simplify(_TRACK_WITHIN_M) for track in tracks]
        sources = [track.drive.passes[0].source for track in tracks]
        dates = [_date(track.drive, track.times_s[0]) for track in tracks]
        write("track", found.ground.shapes_in_degrees(lines), {"source": sources, "date": dates})
        for points, of_fruit in _fruit(found):
            write("fruit", points, of_fruit)
        return path.read_bytes()
