"""A report's tables and layers, as CSV, GeoJSON, shapefiles and a GeoPackage."""

import io
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapefile
import shapely
from pyproj import CRS
from shapely.geometry import mapping
from shapely.geometry.polygon import orient

from edgecount.common.csv_files import csv_bytes
from edgecount.report.findings import ZONES, Findings
from edgecount.report.geopackage import geopackage
from edgecount.report.notes import dates_of
from edgecount.report.rows.ground import as_line
from edgecount.report.rows.tally import RowTally

_TEXT_FIELDS = ("block", "row", "zone", "unit")
_LONGEST_TEXT_BYTES = 254


class Layer(NamedTuple):
    """Field names have ten letters at most, as a shapefile needs."""

    records: list[dict[str, Any]]
    shapes: list[shapely.Geometry | None]


def _shown(value: float | None, scale: float = 1, digits: int = 2) -> float | None:
    return None if value is None or np.isnan(value) else round(float(value * scale), digits)


def _side_names(found: Findings) -> list[str]:
    return sorted({name for row in found.rows for name in row.sides} - {"unknown"})


def _side_column(found: Findings, name: str) -> str:
    """A side that someone has named may be called anything, as another column is."""
    return f"side_{name}" if found.request.passes else name


def _totals(found: Findings, totals: dict[str, Any]) -> dict[str, Any]:
    units = found.request.units
    return {
        "visible": totals["count"],
        "seen_pct": _shown(totals["seen_share"], 100, 1),
        f"length_{units.length}": _shown(totals["length_m"], 1 / units.length_m, 1),
        f"per_{units.length}": _shown(totals["per_m"], units.length_m),
    } | {name: totals[name] for name in ("estimate", "before", "change") if name in totals}


def _rows(found: Findings, record: dict[str, Any]) -> Layer:
    records = [
        {"block": one["block"], "row": one["row"]}
        | _totals(found, one)
        | {
            _side_column(found, name): one["sides"].get(name, {}).get("count")
            for name in _side_names(found)
        }
        for one in record["rows"]
    ]
    return Layer(records, [row.row.line for row in found.rows])


def _parts(found: Findings, unit: str, length: float, rows: list[RowTally]) -> Layer:
    """Stretches, or trees."""
    layer, units, sides = Layer([], []), found.request.units, _side_names(found)
    for row in rows:
        parts, mapped = row.stretches(edges := row.edges(length)), row.block.mapped
        ends = (edges / (units.length_m if mapped else 1)).round(1).tolist()
        wanted = np.diff(edges) * (max(found.sides, len(row.sides)) if mapped else len(row.sides))
        columns: dict[str, Any] = {
            unit: range(1, len(edges)),
            "start": ends[:-1],
            "end": ends[1:],
            "unit": [units.length if mapped else "s"] * len(wanted),
            "visible": parts.counts_where_seen(),
            "seen_pct": (100 * parts.seen / np.maximum(wanted, 1e-9)).round(1).tolist(),
            "per_unit": [
                _shown(load, found.sides * (units.length_m if mapped else 1)) for load in parts.load
            ],
            "zone": found.zones(row, parts),
        }
        for name in sides:
            columns[_side_column(found, name)] = row.stretches(edges, name).counts_where_seen()
        if found.crop:
            crops = found.crop.factor * found.sides * parts.load * np.diff(edges)
            columns["estimate"] = [_shown(value, 1, 0) for value in crops]
        if found.before:
            then = found.before[row].stretches(edges)
            columns["before"] = then.counts_where_seen()
            columns["change"] = list(
                map(_shown, parts.load / np.where(then.load > 0, then.load, np.nan))
            )
        names = {"block": row.block.name, "row": row.row.name}
        layer.records.extend(
            names | dict(zip(columns, values, strict=True))
            for values in zip(*columns.values(), strict=True)
        )
        if mapped:
            places = row.row.at(np.linspace(edges[:-1], edges[1:], 3, axis=1))
            layer.shapes.extend(shapely.linestrings(places.real, places.imag))
        else:
            layer.shapes.extend([None] * len(wanted))
    return layer


def _zones(found: Findings) -> Layer:
    """What was not seen is in no zone."""
    layer, units = Layer([], []), found.request.units
    for block in filter(lambda block: block.mapped, found.blocks):
        half = (block.spacing_m or 3.0) / 2
        pieces: dict[str, list[tuple[shapely.Polygon, float]]] = {zone: [] for zone in ZONES}
        for row in found.rows_of(block):
            parts = found.stretches[row]
            along = np.linspace(parts.edges[:-1], parts.edges[1:], 3, axis=1)
            rings = np.hstack([row.row.at(along, -half), row.row.at(along[:, ::-1], half)])
            for zone, ring, load in zip(found.zones(row, parts), rings, parts.load, strict=True):
                if zone:
                    pieces[zone].append((shapely.Polygon(as_line(ring)), load))
        for zone, own in pieces.items():
            if own:
                outlines, loads = zip(*own, strict=True)
                # Closing the hairlines between rows, and then parting corners that only touch.
                area = shapely.union_all(shapely.buffer(outlines, 0.03, join_style="mitre"))
                area = area.buffer(-0.08, join_style="mitre").simplify(0.02)
                layer.shapes.append(area)
                layer.records.append(
                    {
                        "block": block.name,
                        "zone": zone,
                        "class": ZONES.index(zone) + 1,
                        f"per_{units.length}": _shown(
                            float(np.mean(loads)), found.sides * units.length_m
                        ),
                        f"area_{units.area}": _shown(
                            shapely.area(outlines).sum(), 1 / units.area_m2, 4
                        ),
                    }
                )
    return layer


def _csv(records: list[dict[str, Any]]) -> bytes:
    return csv_bytes(list(records[0]), (list(one.values()) for one in records))


def _geojson(records: list[dict[str, Any]], shapes: list[dict[str, Any]]) -> bytes:
    features = [
        {"type": "Feature", "properties": one, "geometry": shape}
        for one, shape in zip(records, shapes, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _shapefile(records: list[dict[str, Any]], shapes: list[dict[str, Any]]) -> dict[str, bytes]:
    parts = {suffix: io.BytesIO() for suffix in ("shp", "shx", "dbf")}
    with shapefile.Writer(shp=parts["shp"], shx=parts["shx"], dbf=parts["dbf"]) as writer:
        for name in records[0]:
            values = [one[name] for one in records if one[name] is not None]
            if name in _TEXT_FIELDS:
                longest = max((len(text.encode()) for text in values), default=1)
                writer.field(name, "C", min(max(longest, 1), _LONGEST_TEXT_BYTES))
            else:
                whole = all(isinstance(value, int) for value in values)
                writer.field(name, "N", 9 if whole else 16, 0 if whole else 4)
        for one, shape in zip(records, shapes, strict=True):
            writer.shape(shape)
            writer.record(*("" if value is None else value for value in one.values()))
    written = {suffix: part.getvalue() for suffix, part in parts.items()}
    return written | {"prj": CRS.from_epsg(4326).to_wkt("WKT1_ESRI").encode(), "cpg": b"UTF-8"}


def _right_handed(shape: shapely.Geometry) -> shapely.Geometry:
    """GeoJSON wants outer rings to run anticlockwise."""
    if "Polygon" not in shape.geom_type:
        return shape
    return shapely.MultiPolygon([orient(part) for part in shapely.get_parts(shape)])


def _map_files(
    name: str, records: list[dict[str, Any]], shapes: np.ndarray
) -> Iterator[tuple[str, bytes]]:
    outlines = list(map(mapping, shapes))
    yield f"{name}.geojson", _geojson(records, outlines)
    yield from ((f"{name}.{end}", data) for end, data in _shapefile(records, outlines).items())


def to_count(found: Findings) -> bytes:
    """Gives the CSV of the stretches to count by hand, with where each is."""
    records, units = [], found.request.units
    for row, index in sorted(
        found.suggested, key=lambda pick: (found.rows.index(pick[0]), pick[1])
    ):
        ends = found.stretches[row].edges[index : index + 2]
        position = {}
        if found.ground:
            ((longitude, latitude),) = found.ground.degrees(row.row.at(ends.mean(keepdims=True)))
            position = {"latitude": float(latitude), "longitude": float(longitude)}
        records.append(
            {
                "block": row.block.name,
                "row": row.row.name,
                "stretch": index + 1,
                "count": "",
                f"from_{units.length}": _shown(ends[0], 1 / units.length_m, 1),
                f"to_{units.length}": _shown(ends[1], 1 / units.length_m, 1),
                "measured_from": f"the {row.row.start_name} end",
            }
            | position
        )
    return _csv(records)


def export_files(found: Findings, record: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    """Gives the name and the bytes of each table and GIS file."""
    request = found.request
    layers = {
        "rows": _rows(found, record),
        "stretches": _parts(found, "stretch", request.stretch_m, found.rows),
        "zones": _zones(found),
    }
    if request.tree_m:
        layers["trees"] = _parts(
            found, "tree", request.tree_m, [r for r in found.rows if r.block.mapped]
        )
    yield "blocks.csv", _csv([{"block": b["block"]} | _totals(found, b) for b in record["blocks"]])
    on_earth = {}
    for name, layer in layers.items():
        if layer.records:
            yield f"{name}.csv", _csv(layer.records)
        placed = [(one, shape) for one, shape in zip(*layer, strict=True) if shape]
        if found.ground and placed:
            shapes = found.ground.shapes_in_degrees([shape for _, shape in placed])
            on_earth[name] = [one for one, _ in placed], np.array(list(map(_right_handed, shapes)))
            yield from _map_files(name, *on_earth[name])
    if on_earth:
        date = next(map(str, dates_of(found.drives)), None)
        yield "report.gpkg", geopackage(found, on_earth, date)
