"""Simulated video of a row in three dimensions, from labelled pictures that are hung in layers.

Each layer is a strip of pictures with holes in it, through which the layers behind it show.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.synthetic.camera import Drive, SimulatedCamera, Viewpoint
from edgecount.synthetic.orchard import Scene

_DIAMETER_M = 0.07  # each picture is scaled so that its usual fruit is this wide
_PX_A_METRE = 460
_HEIGHTS_M = (0.6, 2.6)
_HOLE_M = 0.2  # a Gaussian sigma, of the pattern of holes
_MARGIN = 0.8  # of a fruit's size: as far from its centre as is kept with it, or cut out with it
_SKY_BGR, _GRASS_BGR = (235, 205, 170), (55, 120, 85)
_LEAST_PX = 14.0
_NOISE_LEVELS = 2.0
_FRONT_COVERS = {-0.3: 0.3, 0.0: 0.45, 0.3: 0.7}  # by metres from the middle of the row
_BEHIND_COVER = 0.9


class _Layer(NamedTuple):
    """A plane along the row."""

    y_m: float
    bgra: np.ndarray
    fruit: np.ndarray
    """(N, 3) points in the world."""

    def texels(self, position: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gives the column and row of `bgra` that each line of sight from `position` meets."""
        reach = np.float32(self.y_m - position[1]) / np.maximum(sight[..., 1], np.float32(1e-4))
        along_m = np.float32(position[0]) + reach * sight[..., 0]
        down_m = np.float32(_HEIGHTS_M[1] - position[2]) - reach * sight[..., 2]
        return along_m * _PX_A_METRE, down_m * _PX_A_METRE


def _strip(scenes: Sequence[Scene], width_px: int, rng: np.random.Generator) -> Scene:
    """Pictures side by side at one scale, each cut to the height of the trees."""
    height_px = round((_HEIGHTS_M[1] - _HEIGHTS_M[0]) * _PX_A_METRE)
    pictures, boxes, left_px = [], [], 0
    while left_px < width_px:
        scene = scenes[int(rng.integers(len(scenes)))]
        usual_px = np.median(scene.boxes_xyxy[:, 2:] - scene.boxes_xyxy[:, :2])
        scale = max(_DIAMETER_M * _PX_A_METRE / usual_px, height_px / len(scene.bgr))
        pictures.append(cv2.resize(scene.bgr, None, fx=scale, fy=scale)[:height_px])
        boxes.append(scene.boxes_xyxy * scale + [left_px, 0, left_px, 0])
        left_px += pictures[-1].shape[1]
    every = np.vstack(boxes)
    is_inside = ((every[:, :2] + every[:, 2:]) / 2 < (width_px, height_px)).all(1)
    return Scene(np.hstack(pictures)[:, :width_px], every[is_inside])


def _layer(strip: Scene, y_m: float, cover: float, rng: np.random.Generator) -> _Layer:
    """Cuts holes in the strip, and leaves each fruit whole or takes it out whole."""
    height, width = strip.bgr.shape[:2]
    cell_px = round(_HOLE_M * _PX_A_METRE)
    coarse = rng.random((height // cell_px + 2, width // cell_px + 2), np.float32)
    pattern = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    solid = np.uint8(255) * (pattern < np.quantile(pattern[::8, ::8], cover))
    centres = strip.points_xy.astype(int)
    radii = (_MARGIN * (strip.boxes_xyxy[:, 2:] - strip.boxes_xyxy[:, :2]).max(1)).astype(int)
    is_kept = solid[centres[:, 1], centres[:, 0]] > 0
    for index in np.argsort(is_kept):
        cv2.circle(solid, centres[index].tolist(), int(radii[index]), 255 * int(is_kept[index]), -1)
    along_m, down_m = (strip.points_xy[solid[centres[:, 1], centres[:, 0]] > 0] / _PX_A_METRE).T
    fruit = np.column_stack([along_m, np.full(len(along_m), y_m), _HEIGHTS_M[1] - down_m])
    return _Layer(y_m, np.dstack([strip.bgr, solid]), fruit)


class LayeredRow:
    """A front row of three layers, and a row behind it, to the left of a camera at y = 0."""

    def __init__(
        self, scenes: Sequence[Scene], length_m: float, distance_m: float = 1.5, seed: int = 0
    ) -> None:
        self._rng = rng = np.random.default_rng(seed)
        covers = {distance_m + offset_m: cover for offset_m, cover in _FRONT_COVERS.items()}
        covers[3 * distance_m] = _BEHIND_COVER
        self._layers = [
            _layer(_strip(scenes, round(length_m * _PX_A_METRE), rng), y_m, cover, rng)
            for y_m, cover in covers.items()
        ]
        self._frames_shown = [np.zeros(len(layer.fruit), int) for layer in self._layers[:-1]]

    def true_count(self, least_frames: int = 3) -> int:
        """Gives the front row's fruit whose centre has shown in at least that many frames."""
        return sum(int((frames >= least_frames).sum()) for frames in self._frames_shown)

    def film(self, camera: SimulatedCamera, drive: Drive) -> Iterator[np.ndarray]:
        """Gives the picture of each frame of the drive."""
        rays = camera.rays()
        for viewpoint in camera.viewpoints(drive, self._rng):
            sight = rays @ viewpoint.axes.T.astype(np.float32)
            bgr = np.array([_GRASS_BGR, _SKY_BGR], np.uint8).take(sight[..., 2] > 0, 0)
            for layer in reversed(self._layers):
                columns, rows = layer.texels(viewpoint.position, sight)
                bgra = cv2.remap(layer.bgra, columns, rows, cv2.INTER_LINEAR)
                cv2.copyTo(bgra[..., :3], (bgra[..., 3] > 250).view(np.uint8), bgr)
            self._note_shown(camera, viewpoint)
            noise = _NOISE_LEVELS * self._rng.standard_normal(bgr.shape[:2], np.float32)
            yield (bgr + noise[..., None]).clip(0, 255).astype(np.uint8)

    def _note_shown(self, camera: SimulatedCamera, viewpoint: Viewpoint) -> None:
        for index, frames in enumerate(self._frames_shown):
            sight = self._layers[index].fruit - viewpoint.position
            pixels = camera.pixels(sight @ viewpoint.axes).view(float).reshape(-1, 2)
            shows = ((pixels > 0) & (pixels < camera.size_wh)).all(1)
            shows &= _DIAMETER_M * camera.focal_px / np.linalg.norm(sight, axis=1) > _LEAST_PX
            for nearer in self._layers[:index]:
                column, row = (
                    texel.astype(int) for texel in nearer.texels(viewpoint.position, sight)
                )
                height, width = nearer.bgra.shape[:2]
                is_on_it = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                shows[is_on_it] &= nearer.bgra[row[is_on_it], column[is_on_it], 3] == 0
            frames += shows
