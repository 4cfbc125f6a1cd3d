"""What is in a data set, and what is wrong with it."""

from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from edgecount.common import drawing, pictures
from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.likeness import near_identical
from edgecount.modelling.labels.scale import SMALLEST_PX, scale_of
from edgecount.runtime import framing
from edgecount.sources.photos import read_photo

_TWICE_PX, _TWICE_SHARE = 2.0, 0.1
_COLUMNS, _PICTURES, _TILE_WH = 4, 16, (480, 360)


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    return dict(
        zip(
            ("least", "median", "most"),
            np.percentile(values, (0, 50, 100)).round(1).tolist(),
            strict=True,
        )
    )


def _labelled_twice(sample: LabelledPhoto) -> np.ndarray:
    """The places of labels that lie on another."""
    sizes = sample.sizes_px if sample.sizes_px is not None else np.zeros(len(sample.points_xy))
    if len(sizes) < 2:
        return sample.points_xy[:0]
    reach = max(_TWICE_PX, _TWICE_SHARE * float(np.median(sizes)))
    first, second = KDTree(sample.points_xy).query_pairs(reach, output_type="ndarray").T
    alike = np.abs(sizes[first] - sizes[second]) <= 2 * reach
    return np.asarray(sample.points_xy[np.unique(second[alike])])


def inspect_labels(samples: Dataset, input_wh: tuple[int, int]) -> dict[str, Any]:
    """Gives the facts that `inspect` prints, for a model with an input of that size."""
    scale = scale_of(samples, input_wh)
    fits = [framing.natural_scale(sample.size_wh, input_wh) for sample in samples]
    sized = [
        (s.sizes_px, fit) for s, fit in zip(samples, fits, strict=True) if s.sizes_px is not None
    ]
    at_input = np.concatenate([[], *(sizes * fit for sizes, fit in sized)])
    copies = [(samples[a], samples[b]) for a, b in near_identical([s.path for s in samples])]

    def places(sample: LabelledPhoto, points: Any) -> list[dict[str, Any]]:
        return [{"photo": str(sample.path), "at": f"{x:.0f}, {y:.0f}"} for x, y, *_ in points]

    return {
        "images": len(samples),
        "objects": sum(len(sample.points_xy) for sample in samples),
        "empty_images": sum(not len(sample.points_xy) for sample in samples),
        "model_labelled": sum(sample.model_labelled for sample in samples),
        "splits": dict(Counter(sample.split or "none" for sample in samples)),
        "classes": dict(
            Counter(n for s in samples if s.classes is not None for n in s.classes.tolist())
        ),
        "image_sizes": dict(Counter("{}x{}".format(*s.size_wh) for s in samples).most_common(5)),
        "objects_an_image": _spread(np.array([len(sample.points_xy) for sample in samples])),
        "object_px": _spread(np.concatenate([[], *(sizes for sizes, _ in sized)])),
        "object_px_at_input": _spread(at_input),
        "zoom": scale.zoom,
        "usual_size_px": scale.size_px,
        "too_small": int((at_input * scale.zoom < SMALLEST_PX).sum()) if scale.from_boxes else None,
        "outside": [one for sample in samples for one in places(sample, sample.strays)],
        "duplicate_labels": [one for s in samples for one in places(s, _labelled_twice(s))],
        "near_identical": [
            {"photos": [str(a.path), str(b.path)], "across_splits": a.split != b.split}
            for a, b in copies
        ],
    }


def _tile(sample: LabelledPhoto) -> np.ndarray:
    fit = min(np.divide(_TILE_WH, sample.size_wh))
    width, height = np.maximum(np.multiply(sample.size_wh, fit).astype(int), 1).tolist()
    small = pictures.resize(read_photo(sample.path), (width, height))
    if sample.boxes_wh is None:
        drawing.draw_points(small, fit * sample.points_xy)
    else:
        reach = sample.boxes_wh / 2
        drawing.draw_boxes(
            small, fit * np.hstack([sample.points_xy - reach, sample.points_xy + reach])
        )
    drawing.draw_caption(small, f"{sample.path.name}: {len(sample.points_xy)}")
    edges = 0, _TILE_WH[1] + 4 - height, 0, _TILE_WH[0] + 4 - width
    return cv2.copyMakeBorder(small, *edges, cv2.BORDER_CONSTANT, value=(255,) * 3)


def draw_sheet(samples: Dataset, path: Path) -> None:
    """Draws a contact sheet of the photos, from the emptiest to the fullest."""
    ranked = sorted(samples, key=lambda sample: len(sample.points_xy))
    tiles = [
        _tile(ranked[i]) for i in np.unique(np.linspace(0, len(ranked) - 1, _PICTURES).astype(int))
    ]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % _COLUMNS)
    rows = [np.hstack(tiles[i : i + _COLUMNS]) for i in range(0, len(tiles), _COLUMNS)]
    drawing.save_picture(path, np.vstack(rows))
