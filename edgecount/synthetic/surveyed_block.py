"""A survey of a simulated block whose truth is known, written without pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from edgecount.survey.drive_writer import DriveWriter
from edgecount.survey.pass_writer import PassChanges
from edgecount.survey.records import LIVE, DriveLog, Look, Mount, Position, Side
from edgecount.survey.writer import open_writer
from edgecount.synthetic.route import Route, on_earth, serpentine
from edgecount.tracking.interface import Fruit

NEW_YEAR_S = 1798761600
"""UTC as 2027 begins, which is when a simulated drive does."""

_VIEW_M = 2.1  # of row in one picture
_ANY_FRUIT = Fruit(
    track=0,
    class_id=0,
    first_frame=1,
    last_frame=1,
    detections=5,
    best_frame=1,
    time_s=0,
    x_px=0,
    y_px=0,
    score=0.9,
)


@dataclass
class SimulatedBlock:
    """Rows 0 to `rows` - 1. Alley n lies between rows n - 1 and n."""

    rows: int = 8
    length_m: float = 80
    spacing_m: float = 3.5
    fruit_a_metre: float = 20
    bearing: float = 20
    place: tuple[float, float] = (46.62, 11.18)
    seed: int = 0
    true_rows: dict[str, np.ndarray] = field(default_factory=dict)
    """After `drive`, for each camera's fruit in order of time; -1 if it was seen while turning."""

    def fruit(self, row: int, side: int) -> np.ndarray:
        """Says where along the row the fruit is that shows on one side."""
        if not 0 <= row < self.rows:
            return np.zeros(0)
        rng = np.random.default_rng([self.seed, row, side + 1])
        along = rng.uniform(0, self.length_m, rng.poisson(2 * self.fruit_a_metre * self.length_m))
        vigour = 0.5 + 0.3 * np.sin(along / 13 + 0.7 * row + self.seed)
        return along[rng.random(len(along)) < vigour]

    def drive(
        self,
        path: Path,
        alleys: Sequence[int] | None = None,
        sides: Sequence[Side] = ("left", "right"),
        noise_m: float = 0.03,
        drift_m: float = 0.0,
        stops: int = 2,
        antenna_left_m: float = 0.0,
        utc_s: float = NEW_YEAR_S,
        seed: int = 0,
    ) -> Path:
        """Writes a survey of a drive through these alleys, with a camera on each of `sides`.

        At 1.5 m/s, with a fix a second. Drift is correlated over five minutes.
        """
        rng = np.random.default_rng([self.seed, seed, 7])
        route = serpentine(alleys or range(self.rows + 1), self.length_m, self.spacing_m)
        when_s = route.way_m / 1.5
        for at in rng.integers(len(when_s), size=stops):
            when_s[at:] += rng.uniform(20, 200)
        fix_s, kept = np.arange(0, when_s[-1] + 1), np.exp(-1 / 300)
        white, steps = rng.normal(0, 1, (2, len(fix_s), 2)) @ [1, 1j]
        steps[1:] *= np.sqrt(1 - kept**2)
        steering = 0.12j * np.sin(route.way_m / 4.1) + 1j * antenna_left_m * route.facings
        places = np.interp(fix_s, when_s, route.places + steering)
        places += noise_m * white + drift_m * lfilter([1], [1, -kept], steps)
        latitudes, longitudes = on_earth(places, self.bearing, *self.place)
        quality = "gps" if drift_m else "rtk"
        fixes = zip(fix_s.tolist(), latitudes.tolist(), longitudes.tolist(), strict=True)
        model = {"name": "simulated", "sha256": "0" * 64, "classes": ["apple"]}
        with open_writer(path, 0) as writer:
            drive = DriveWriter(writer, LIVE, model)
            drive.set_log(DriveLog([Position(*fix, quality) for fix in fixes], utc_s))
            for number, side in enumerate(sides, 1):
                changes = self._what_is_seen(route, when_s, side, rng)
                result = {"frames": len(changes.looks), "problems": []}
                drive.open_pass(f"csi://{number}", Mount(side), {}).finish(changes, result)
        return path

    def _what_is_seen(
        self, route: Route, when_s: np.ndarray, side: Side, rng: np.random.Generator
    ) -> PassChanges:
        """`when_s` is when each place of the route is reached."""
        times, rows = [], []
        starts = np.flatnonzero(np.diff(route.facings, prepend=9))
        for part in np.split(np.arange(len(when_s)), starts[1:]):
            facing, alley = route.facings[part[0]], route.alleys[part[0]]
            look = facing * (1 if side == "left" else -1)
            if facing:
                along = self.fruit(row := alley - (look < 0), look)
                order = part[::facing]
                times.append(np.interp(along, route.places[order].real, when_s[order]))
            else:  # the ends of rows swing through the picture
                row, middle = -1, route.way_m[part[[len(part) // 5, -len(part) // 5]]]
                times.append(np.interp(rng.uniform(middle[0], middle[1], 8), route.way_m, when_s))
            rows.append(np.full(len(times[-1]), row))
        fruit_s = np.concatenate(times)
        self.true_rows[side] = np.concatenate(rows)[fruit_s.argsort()]
        look_s = np.arange(0, when_s[-1], 0.2)
        moved = np.interp(look_s, when_s, route.way_m) / _VIEW_M * (-1 if side == "left" else 1)
        looks = enumerate(zip(look_s.tolist(), moved.tolist(), strict=True))
        return PassChanges(
            settled=[
                _ANY_FRUIT._replace(track=track, time_s=time_s)
                for track, time_s in enumerate(np.sort(fruit_s).tolist())
            ],
            looks=[Look(frame, time_s, widths, None) for frame, (time_s, widths) in looks],
        )
