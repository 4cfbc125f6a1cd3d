"""Flat ground around the orchard. Places are complex: metres east, and north as imaginary."""

from pathlib import Path

import numpy as np
import shapely
from pyproj import Transformer

from edgecount.common.errors import EdgecountError

_FURTHEST_M = 200_000


class Ground:
    """A flat map that is true around one place on the earth."""

    def __init__(self, latitude: float, longitude: float) -> None:
        plane = f"+proj=aeqd +lat_0={latitude:.6f} +lon_0={longitude:.6f} +datum=WGS84"
        self._to_plane = Transformer.from_crs("EPSG:4326", plane, always_xy=True)

    def metres(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """Gives the places of these positions on the map."""
        east, north = self._to_plane.transform(longitude, latitude)
        return np.asarray(np.nan_to_num(east, posinf=1e9) + 1j * np.nan_to_num(north, posinf=1e9))

    def check_near(self, places: np.ndarray, source: Path, every: bool = False) -> None:
        """Raises an error if most of the places, or with `every` any, are too far off."""
        if len(places) and not (np.max if every else np.median)(np.abs(places)) < _FURTHEST_M:
            raise EdgecountError(
                f"it is over {_FURTHEST_M // 1000} km from the first survey. Report each farm"
                " apart. A map that names no projection must be in WGS 84 longitude and latitude.",
                source,
            )

    def degrees(self, places: np.ndarray) -> np.ndarray:
        """Gives (N, 2) longitude and latitude, to a centimetre."""
        both = self._to_plane.transform(places.real, places.imag, direction="INVERSE")
        return np.column_stack(both).round(7)

    def shapes_in_degrees(self, shapes: list[shapely.Geometry]) -> np.ndarray:
        """Gives these shapes of the map in longitude and latitude."""
        return np.asarray(shapely.transform(shapes, lambda xy: self.degrees(xy @ [1, 1j])))


def as_points(places: np.ndarray) -> np.ndarray:
    """Gives complex places as Shapely's points."""
    return np.asarray(shapely.points(places.real, places.imag))


def as_line(places: np.ndarray) -> shapely.LineString:
    """Gives the line through these complex places."""
    return shapely.LineString(np.column_stack([places.real, places.imag]))


def places_of(shapes: object) -> np.ndarray:
    """Gives the corners of Shapely's shapes as complex places."""
    return np.asarray(shapely.get_coordinates(shapes) @ [1, 1j])


def northwards(axis: complex) -> complex:
    """Gives the axis at length 1, turned to run from south to north, or else west to east.

    The dividing line is a few degrees off the diagonal, on which real rows are often planted.
    """
    return axis / abs(axis) * (1 if (axis * np.exp(-0.66j)).real > 0 else -1)


def compass(direction: complex) -> str:
    """Names the point of the compass that is nearest to this direction."""
    return ("east", "north", "west", "south")[round((np.angle(direction) + 0.12) / (np.pi / 2)) % 4]
