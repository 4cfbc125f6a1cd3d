"""Drawing what was found on the picture that it was found in."""

import base64
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.files import WriteFile, write_whole
from edgecount.common.pictures import resize

Colour = tuple[int, int, int]

CYAN: Colour = (255, 255, 0)  # unlike any fruit, leaf or blossom

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FULL_HEAT = 0.15  # objects a cell, about a clear object's peak; fixed, so faint stays faint


def unit_px(bgr: np.ndarray) -> float:
    """Gives the size of marks, which grow with the picture so as to show on any screen."""
    return max(max(bgr.shape[:2]) / 1200, 0.5)


def draw_points(
    bgr: np.ndarray, points_xy: np.ndarray, colour: Colour = CYAN, size: float = 1
) -> None:
    """Draws a dot on `bgr` at each point, `size` times as large as usual."""
    unit = size * unit_px(bgr)
    for x, y in points_xy.astype(int).tolist():
        cv2.circle(bgr, (x, y), round(5.5 * unit), (0, 0, 0), -1, cv2.LINE_AA)
        cv2.circle(bgr, (x, y), round(4 * unit), colour, -1, cv2.LINE_AA)


def draw_boxes(bgr: np.ndarray, boxes_xyxy: np.ndarray, colour: Colour = CYAN) -> None:
    """Draws the outline of each box on `bgr`."""
    for x0, y0, x1, y1 in boxes_xyxy.round().astype(int).tolist():
        cv2.rectangle(bgr, (x0, y0), (x1, y1), colour, max(1, round(2 * unit_px(bgr))))


def draw_identity(bgr: np.ndarray, box_xyxy: np.ndarray, identity: int) -> None:
    """Draws one box on `bgr` with its number, in a colour that follows from that."""
    hue = np.array([[[identity * 47 % 180, 150, 255]]], np.uint8)
    colour, unit = cv2.cvtColor(hue, cv2.COLOR_HSV2BGR)[0, 0].tolist(), unit_px(bgr)
    draw_boxes(bgr, box_xyxy[None], colour)
    x, y = int(box_xyxy[0]), int(box_xyxy[1])
    (width, height), _ = cv2.getTextSize(str(identity), _FONT, 0.5 * unit, 1)
    cv2.rectangle(bgr, (x, y - height - 2), (x + width, y), colour, -1)
    cv2.putText(bgr, str(identity), (x, y - 2), _FONT, 0.5 * unit, (0, 0, 0), 1, cv2.LINE_AA)


def draw_density(bgr: np.ndarray, cells: np.ndarray, cell_px: float) -> None:
    """Lays a density map over `bgr`. Each of its cells is `cell_px` wide in the picture."""
    levels = (255 * cells / _FULL_HEAT).clip(0, 255).astype(np.uint8)
    to_picture = np.array([[1.0, 0, 0.5], [0, 1, 0.5]]) * cell_px - [0, 0, 0.5]
    levels = cv2.warpAffine(levels, to_picture, (bgr.shape[1], bgr.shape[0]))
    cv2.addWeighted(bgr, 0.4, cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), 0.9, 0, dst=bgr)


def draw_caption(bgr: np.ndarray, text: str) -> None:
    """Writes a line of text in the top left corner of `bgr`."""
    text = text.encode(errors="replace").decode()  # a file name that is not text crashes OpenCV
    unit = unit_px(bgr)
    weight, pad = max(1, round(2 * unit)), round(10 * unit)
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.8 * unit, weight)
    cv2.rectangle(bgr, (0, 0), (width + 2 * pad, height + 2 * pad), (0, 0, 0), -1)
    cv2.putText(bgr, text, (pad, height + pad), _FONT, 0.8 * unit, (255,) * 3, weight, cv2.LINE_AA)


def inline_jpeg(bgr: np.ndarray, longest_px: int, quality: int) -> str:
    """Gives the picture as a small base64 JPEG, for a page that needs no other file."""
    shrink = min(1, longest_px / max(bgr.shape))
    small = resize(bgr, (round(bgr.shape[1] * shrink), round(bgr.shape[0] * shrink)))
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return base64.b64encode(jpeg.tobytes()).decode()


def save_picture(path: Path, bgr: np.ndarray, write: WriteFile = write_whole) -> None:
    """Writes the picture in the format that its suffix names."""
    write(path, cv2.imencode(path.suffix, bgr)[1].tobytes())
