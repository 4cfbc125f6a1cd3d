"""From the shapes that labelling tools draw to one label for each object."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edgecount.modelling.labels.dataset import Label, around, class_of

_WIDEST_OF_PART = 3  # parts that lie wider than this many of the largest may be several objects
_MOST_POINTS = 4  # and so may more points than these


def _rotation(angle_rad: float) -> np.ndarray:
    """Gives the matrix that turns a column clockwise, as a picture is seen."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.array([[cos, -sin], [sin, cos]])


def around_ellipse(centre_xy: ArrayLike, radii: ArrayLike, angle_rad: float = 0) -> Label:
    """Makes the upright box around an ellipse, or around a circle if there is one radius."""
    reach = np.hypot(*(_rotation(angle_rad) * np.asarray(radii)).T)
    return around([np.subtract(centre_xy, reach), np.add(centre_xy, reach)])


def around_turned(corners_xy: ArrayLike, pivot_xy: ArrayLike, angle_rad: float) -> Label:
    """Makes the upright box around the box of two corners, turned clockwise about a pivot."""
    (left, top), (right, bottom) = np.reshape(corners_xy, (2, 2)) - np.asarray(pivot_xy)
    outline = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    return around(outline @ _rotation(angle_rad).T + pivot_xy)


def joined(parts: Sequence[Label]) -> Label:
    """Makes the one label of an object that was drawn in parts. A few points make a point."""
    if len(parts) == 1:
        return parts[0]
    centres = np.array([(part.x, part.y) for part in parts])
    sizes = np.array([part.size_wh or (0, 0) for part in parts])
    by_model = all(part.by_model for part in parts)
    whole = around([centres - sizes / 2, centres + sizes / 2], parts[0].name, by_model)
    if not whole.size_wh or (not sizes.any() and len(parts) <= _MOST_POINTS):
        return whole._replace(size_wh=None)
    is_spread = bool(max(whole.size_wh) > _WIDEST_OF_PART * sizes.max())
    return whole._replace(may_be_several=is_spread or any(part.may_be_several for part in parts))


def one_for_each_group(shapes: Iterable[tuple[Hashable | None, Label]]) -> list[Label]:
    """Joins the shapes that share a group and a class. A shape with no group is an object."""
    objects: dict[Hashable, list[Label]] = defaultdict(list)
    for index, (group, label) in enumerate(shapes):
        objects[index if group is None else (group, class_of(label))].append(label)
    return [joined(parts) for parts in objects.values()]
