"""Simulated motion past simulated fruit, as boxes: a row whose true count is known."""

from collections.abc import Iterable, Iterator

import numpy as np

from edgecount.runtime.result import Found


class SimulatedRow:
    """Fruit `size_px` wide, `in_view` to a picture, along `length_px` from the first picture on."""

    def __init__(
        self,
        length_px: float,
        in_view: float = 30,
        behind_in_view: float = 0,
        behind_parallax: float = 0.4,
        size_px: float = 32,
        size_wh: tuple[int, int] = (960, 720),
        seed: int = 0,
    ) -> None:
        self.size_wh, self._rng = size_wh, np.random.default_rng(seed)
        rng, (width, height) = self._rng, size_wh
        layers = []
        for crowd, parallax in ((in_view, 1.0), (behind_in_view, behind_parallax)):
            span = length_px + 2 * width / parallax
            count = round(crowd * span * parallax / width)
            along = rng.uniform(-width / parallax, span - width / parallax, count)
            depth = parallax * rng.uniform(0.9, 1.1, count)
            layers.append(
                [
                    along,
                    rng.uniform(-0.5, 0.5, count) * height,
                    depth,
                    np.full(count, parallax == 1),
                ]
            )
        table = np.concatenate(layers, 1)
        self._along, self._down, self._parallax, self._front = table[:, table[0].argsort()]
        self._size = size_px * self._parallax * rng.uniform(0.85, 1.15, len(self._along))
        self._reach = width / self._parallax.min(initial=1)
        self.shown = np.zeros(len(self._along), bool)

    @property
    def true_count(self) -> int:
        """Of the front row's fruit that any frame so far has shown."""
        return int(self._front[self.shown].sum())

    def frames(
        self, positions_px: Iterable[float], shake_px: float = 2.0, twist: float = 0.003
    ) -> Iterator[Found]:
        """Gives the boxes that a camera sees from each position.

        `twist` is the spread of zoom, and of roll in radians.
        """
        half = complex(*self.size_wh) / 2
        for position in positions_px:
            near = slice(
                *self._along.searchsorted([position - self._reach, position + self._reach])
            )
            shake, turn = self._rng.normal(0, 1, 4).view(complex)
            place = (self._along[near] - position) * self._parallax[near] + 1j * self._down[near]
            place = place * (1 + twist * turn) + shake_px * shake
            inside = (np.abs(place.real) < half.real) & (np.abs(place.imag) < half.imag)
            self.shown[near] |= inside
            centres = (place[inside] + half).view(float).reshape(-1, 2)
            reach = self._size[near][inside, None] / 2
            yield Found.from_boxes(
                np.hstack([centres - reach, centres + reach]).clip(0, self.size_wh * 2)
            )


def spoiled(frames: Iterable[Found], size_wh: tuple[int, int], seed: int) -> Iterator[Found]:
    """Gives the frames with 15% of boxes missed, 5% false ones, and 2 px of jitter on each edge."""
    rng = np.random.default_rng(seed)
    for found in frames:
        boxes = found.boxes_xyxy
        assert boxes is not None
        false = rng.choice(boxes[:, 2:] - boxes[:, :2], rng.binomial(len(boxes), 0.05))
        corners = rng.random(false.shape) * (size_wh - false)
        kept = boxes[rng.random(len(boxes)) > 0.15]
        kept = np.sort((kept + rng.normal(0, 2, kept.shape)).reshape(-1, 2, 2), 1).reshape(-1, 4)
        yield Found.from_boxes(np.vstack([kept, np.hstack([corners, corners + false])]))
