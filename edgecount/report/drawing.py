"""The report's map, its strips along a video, and its fit, as numbers for the page's SVG."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from edgecount.report.findings import Findings
from edgecount.report.rows.layout import Block
from edgecount.report.rows.tally import RowTally
from edgecount.report.rows.track import runs_of

GAP = "gap"

_WIDTH, _TALLEST, _MARGIN = 640, 480, 44
_LABEL_HEIGHT = 15


def colour_scale(found: Findings, block: Block) -> tuple[np.ndarray, list[str]]:
    """Gives round bounds of load, and a colour between each two. The ends take all beyond them."""
    loads = np.concatenate([found.stretches[row].load for row in found.rows_of(block)])
    loads = loads[np.isfinite(loads)] * (
        found.sides * found.request.units.length_m if block.mapped else 1
    )
    low, high = np.percentile(loads, (3, 97)) if len(loads) else (0, 1)
    bounds = np.asarray(MaxNLocator(6).tick_values(min(low, 0.8 * high), max(high, 1e-3)))
    return bounds, [
        to_hex(c) for c in colormaps["YlOrRd"](np.linspace(0.12, 0.95, len(bounds) - 1))
    ]


def _pieces(
    found: Findings, row: RowTally, side: str, scale: tuple[np.ndarray, list[str]]
) -> Iterator[tuple[str, float, float]]:
    """Colour, start and end. Gaps come last, to lie on top."""
    if side not in row.sides:
        yield GAP, 0, row.row.length
        return
    parts = row.stretches(found.stretches[row].edges, side)
    unit = found.sides * found.request.units.length_m if row.block.mapped else 1
    classes = scale[0][1:-1].searchsorted(unit * parts.count / np.maximum(parts.seen, 1e-9))
    for index, start, end in zip(classes, parts.edges, parts.edges[1:], strict=False):
        yield scale[1][index], start, end
    for first, stop in runs_of(~row.sides[side].seen):
        yield GAP, row.cell_edges[first], row.cell_edges[stop]


def _path(points: np.ndarray) -> str:
    return "M" + "L".join(f"{point.real:.1f} {point.imag:.1f}" for point in points.tolist())


def _layers(paths: dict[str, list[str]]) -> list[tuple[str, str]]:
    return [(colour, "".join(paths[colour])) for colour in sorted(paths, key=GAP.__eq__)]


def _round_length(most: float) -> float:
    power = 10 ** np.floor(np.log10(most))
    return float(max(step for step in (1, 2, 5) if step * power <= most) * power)


def block_map(found: Findings, block: Block) -> dict[str, Any]:
    """Lays out a block's map.

    Turned so that the rows run across the page. The arrow shows where north has gone.
    """
    rows, scale, units = found.rows_of(block), colour_scale(found, block), found.request.units
    axis = np.sqrt(sum(row.row.direction**2 for row in rows))
    axis, spacing = axis / abs(axis), block.spacing_m or 3.0
    axis *= np.sign((rows[0].row.direction / axis).real) or 1
    outline = np.concatenate([row.row.at(np.linspace(0, row.row.length, 9)) for row in rows]) / axis
    corner = complex(outline.real.min(), outline.imag.max() + spacing / 2)
    size = np.ptp(outline.real), np.ptp(outline.imag) + spacing
    zoom = min((_WIDTH - 2 * _MARGIN) / size[0], _TALLEST / size[1])
    left = (_WIDTH - zoom * size[0]) / 2

    def on_page(places: np.ndarray) -> np.ndarray:
        return np.asarray(((places / axis - corner) * zoom).conj() + left + 8j)

    paths, labels = defaultdict(list), []
    taken: list[float] = []
    both = found.sides > 1 or any(len(row.sides) > 1 for row in rows)
    for row in rows:
        shown = row.row.sides if both else list(row.sides) or [""]
        for side in shown:
            aside = both * spacing * (0.17 if side == row.row.sides[0] else -0.17)
            for colour, start, end in _pieces(found, row, side, scale):
                along = np.linspace(start, end, 2 + int(end - start) // 12)
                paths[colour].append(_path(on_page(row.row.at(along, aside))))
        start = min(on_page(row.row.at(np.array([0, row.row.length]))).tolist(), key=np.real)
        if all(abs(start.imag - y) > _LABEL_HEIGHT for y in taken):
            taken.append(start.imag)
            labels.append((round(start.real - 5, 1), round(start.imag, 1), row.row.name))
    marked = [(one.row, one.start, one.end) for one in found.hand_counts] or [
        (row, found.stretches[row].edges[i], found.stretches[row].edges[i + 1])
        for row, i in found.suggested
    ]
    pins = [
        on_page(row.row.at(np.array((a + b) / 2))).item()
        for row, a, b in marked
        if row.block is block
    ]
    bar = _round_length(_WIDTH / 4 / zoom / units.length_m)
    return {
        "height": round(zoom * size[1] + 70),
        "stroke": round(zoom * spacing * (0.32 if both else 0.7), 2),
        "layers": _layers(paths),
        "labels": labels,
        "pins": [(round(pin.real, 1), round(pin.imag, 1)) for pin in pins],
        "bar": (round(bar * units.length_m * zoom, 1), f"{bar:g} {units.length}"),
        "north_degrees": None if block.is_schematic else round(float(np.angle(axis, deg=True)), 1),
        "scale": scale,
    }


def block_strips(found: Findings, block: Block) -> dict[str, Any]:
    """Lays out a block with no GPS: a strip for each row and camera, along the video's time."""
    rows, scale = found.rows_of(block), colour_scale(found, block)
    zoom = (_WIDTH - 20) / max(row.row.length for row in rows)
    paths, labels, y = defaultdict(list), [], 0
    for row in rows:
        for side in row.sides:
            labels.append((10, y + 12, f"{row.row.name}, {side}".removesuffix(", unknown")))
            for colour, start, end in _pieces(found, row, side, scale):
                paths[colour].append(_path(10 + zoom * np.array([start, end]) + 1j * (y + 34)))
            y += 52
    bar = _round_length(_WIDTH / 4 / zoom)
    return {
        "height": y + 50,
        "stroke": 22,
        "layers": _layers(paths),
        "labels": labels,
        "pins": [],
        "bar": (round(bar * zoom, 1), f"{bar:g} s"),
        "north_degrees": None,
        "scale": scale,
    }


def fit_chart(found: Findings) -> dict[str, Any] | None:
    """Lays out the hand counts against the camera's, in shares of the plot's width and height."""
    if not (crop := found.crop):
        return None
    hand = np.array([one.count for one in found.hand_counts])
    across, up = (
        np.asarray(MaxNLocator(4).tick_values(0, 1.03 * most))
        for most in (crop.visible.max(), max(hand.max(), crop.factor * crop.visible.max()))
    )
    reach = min(across[-1], up[-1] / crop.factor)
    return {
        "points": list(zip(crop.visible / across[-1], hand / up[-1], strict=True)),
        "line": (reach / across[-1], crop.factor * reach / up[-1]),
        "ticks": [[(tick / ticks[-1], f"{tick:,g}") for tick in ticks] for ticks in (across, up)],
    }
