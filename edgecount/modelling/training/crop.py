"""One square of a training photo, with its labels."""

from typing import NamedTuple

import numpy as np

from edgecount.modelling.training.pasting import Pasted

_LEAST_SHOWN = 0.35
_AROUND_THE_CENTRE = np.array([(x, y) for x in (-0.28, 0, 0.28) for y in (-0.28, 0, 0.28)])
"""Nine places on an object, in shares of its box."""


class Crop(NamedTuple):
    """A square of a training photo, with the objects in it."""

    bgr: np.ndarray
    points_xy: np.ndarray
    boxes_wh: np.ndarray
    """Of the part that shows."""
    sizes_px: np.ndarray
    classes: np.ndarray
    scene_size: float
    """A logarithm, as in `networks.base.Maps`."""
    scene_size_error: float = 0.0
    """What the size that the network is told is out by, as its own estimate will be."""
    on_photo: np.ndarray | None = None
    """(H, W) bool, which is false on the padding. None for a view that is drawn."""

    def only(self, kept: np.ndarray) -> "Crop":
        """Gives the crop with those of its labels that `kept` picks."""
        return self._replace(
            points_xy=self.points_xy[kept],
            boxes_wh=self.boxes_wh[kept],
            sizes_px=self.sizes_px[kept],
            classes=self.classes[kept],
        )

    def hidden_by(self, covered: np.ndarray) -> "Crop":
        """Gives the crop without the labels that are mostly under that (H, W) mask."""
        places = self.points_xy[:, None] + self.boxes_wh[:, None] * _AROUND_THE_CENTRE
        x, y = places.clip(0, len(covered) - 1).astype(int).T
        return self.only((~covered[y, x]).mean(0) >= _LEAST_SHOWN)

    def with_pasted(self, pasted: Pasted) -> "Crop":
        """Gives the crop with a label for the pasted fruit, and none for what that hides."""
        crop = self.hidden_by(pasted.covered)
        return crop._replace(
            points_xy=np.vstack([crop.points_xy, pasted.centre_xy]),
            boxes_wh=np.vstack([crop.boxes_wh, pasted.size_wh]),
            sizes_px=np.append(crop.sizes_px, pasted.size_wh.max()),
            classes=np.append(crop.classes, pasted.name),
        )

    def cut_at_the_edges(self) -> "Crop":
        """Labels each object as a person would in this crop: by the part that shows."""
        side, half = len(self.bgr), self.boxes_wh / 2
        low, high = (self.points_xy - half).clip(0, side), (self.points_xy + half).clip(0, side)
        shows = (high - low).prod(1) >= _LEAST_SHOWN * np.minimum(self.boxes_wh, side).prod(1)
        return self._replace(points_xy=(low + high) / 2, boxes_wh=high - low).only(shows)
