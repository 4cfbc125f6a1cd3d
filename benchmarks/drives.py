"""Count error on simulated drives past rows in three dimensions.

    python -m benchmarks.drives angles | canopy | hand | events | long | askew [--seed N]
    python -m benchmarks.drives track NMEA
    python -m benchmarks.drives pixels LABELS [--model NAME]

The tracker's constants were chosen on seeds under 2,000. Published figures use the default.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgecount import Counter, Fruit, RowCounter, VideoDetector
from edgecount.modelling.labels.discover import read_labels
from edgecount.report.rows.ground import Ground
from edgecount.sources.gps.logs import read_gps_log
from edgecount.sources.photos import read_photo
from edgecount.synthetic.camera import Drive, SimulatedCamera
from edgecount.synthetic.layered_row import LayeredRow
from edgecount.synthetic.orchard import Scene
from edgecount.synthetic.planting import DetectorFaults, Planting, SimulatedOrchard

_ROW = Planting(length_m=100)
_SQUARE = SimulatedCamera()
_PAST_THE_ROW = (-6, 106)
_ALLEY_M, _HEADLAND_M = 3.2, 2.5  # of the real track


@dataclass(frozen=True)
class Trial:
    name: str
    camera: SimulatedCamera = _SQUARE
    planting: Planting = _ROW
    waypoints_m: tuple[float, ...] = _PAST_THE_ROW
    fps: float = 15
    faults: DetectorFaults = DetectorFaults()  # noqa: RUF009


def angles() -> Iterator[Trial]:
    lenses = ((60, "pinhole"), (90, "pinhole"), (120, "pinhole"), (120, "fisheye"))
    for (degrees, lens), yaw, pitch in itertools.product(lenses, (-45, -15, 0, 25, 45), (0, 25)):
        camera = SimulatedCamera(field_of_view=degrees, lens=lens, yaw=yaw, pitch=pitch)  # type: ignore[arg-type]
        yield Trial(f"{degrees} {lens}, yaw {yaw}, pitch {pitch}", camera)


def canopy() -> Iterator[Trial]:
    for rows_y_m, yaw in itertools.product(((1.5,), _ROW.rows_y_m), (0, 25)):
        deep = Planting(100, rows_y_m, half_depth_m=0.75)
        yield Trial(f"{len(rows_y_m)} row(s), yaw {yaw}", SimulatedCamera(yaw=yaw), deep)


def hand() -> Iterator[Trial]:
    for yaw in (0, 20):
        yield Trial(f"swing 10, yaw {yaw}", SimulatedCamera(swing=10, yaw=yaw))
    for yaw in (15, -30):
        there_and_back = (-6, 40, 40, 10, 70, 60, 106)
        yield Trial(f"backing up, yaw {yaw}", SimulatedCamera(yaw=yaw), waypoints_m=there_and_back)


def events() -> Iterator[Trial]:
    turned = SimulatedCamera(yaw=20)
    yield Trial("30 m of missing trees", planting=Planting(100, missing_m=(30, 60)))
    yield Trial("the first 30 m missing", planting=Planting(100, missing_m=(0, 30)))
    yield Trial("past the end and back", waypoints_m=(60, 103.5, 103.5, 80))
    yield Trial("rows 3 m and 6 m off", planting=Planting(100, (3, 6)))
    yield Trial("3 frames a second", turned, fps=3)
    yield Trial("rough ground", SimulatedCamera(yaw=20, bounce=1.0, roll=10))
    yield Trial("3 fruit a metre", turned, Planting(100, fruit_a_metre=3))
    yield Trial("100 fruit a metre", turned, Planting(100, fruit_a_metre=100))
    yield Trial("40% behind leaves", turned, Planting(100, hidden=0.4))
    yield Trial("15% missed, 5% false, 2 px", turned, faults=DetectorFaults(0.15, 0.05, 2))


def long() -> Iterator[Trial]:
    for yaw in (-7, 25):
        yield Trial(f"500 m, yaw {yaw}", SimulatedCamera(yaw=yaw), Planting(500), (-6, 506))


def askew() -> Iterator[Trial]:
    for degrees, yaw in itertools.product((60, 120), (55, 65, 75, 85, -65, -85)):
        yield Trial(f"{degrees}, yaw {yaw}", SimulatedCamera(field_of_view=degrees, yaw=yaw))


def run(trial: Trial, seed: int) -> tuple[int, int, str]:
    orchard, counter = SimulatedOrchard(trial.planting, seed), RowCounter(trial.camera.size_wh)
    drive = Drive.through(list(trial.waypoints_m), fps=trial.fps)
    for filmed in orchard.film(trial.camera, drive, trial.faults):
        counter.update(filmed.found)
    return counter.finish(), orchard.true_count, f"{trial.name} {counter.mount_fault or ''}"


def along_track(log: Path, yaw: float, seed: int) -> Iterator[tuple[int, int, str]]:
    """Plants a row on each side of each alley, and gives the count of each leg along one."""
    times_s, latitudes, longitudes = np.array([fix[:3] for fix in read_gps_log(log)]).T
    places = Ground(latitudes[0], longitudes[0]).metres(longitudes, latitudes)
    first_leg = places[: np.abs(places[: len(places) // 5]).argmax()]
    places *= np.conj(first_leg[len(first_leg) * 9 // 10]) / abs(
        first_leg[len(first_leg) * 9 // 10]
    )
    drive = Drive.along(times_s, places - _HEADLAND_M, fps=5)
    along, alleys = drive.places.real, np.rint(drive.places.imag / _ALLEY_M)
    length_m = np.percentile(along, 95) - _HEADLAND_M
    rows_y_m = _ALLEY_M * (np.arange(alleys.min() - 1, alleys.max() + 3) - 0.5)
    orchard, camera = (
        SimulatedOrchard(Planting(length_m, list(rows_y_m)), seed),
        SimulatedCamera(yaw=yaw),
    )
    fruit, in_view = list[Fruit](), []
    counter = RowCounter(camera.size_wh, on_fruit=fruit.append)
    for filmed in orchard.film(camera, drive):
        counter.update(filmed.found)
        in_view.append(filmed.fruit)
    counter.finish()
    middles = np.flatnonzero(np.diff(along > length_m / 2))
    middles = middles[np.diff(middles, prepend=-np.inf) > 100]
    turns = [a + np.abs(along[a:b] - length_m / 2).argmax() for a, b in itertools.pairwise(middles)]
    ends = [0, *turns, len(along)]
    counts = np.histogram([one.time_s for one in fruit], ends)[0]
    for middle, start, end, count in zip(middles, ends, ends[1:], counts, strict=False):
        row_y_m = drive.places[middle].imag + np.cos(drive.facings[middle]) * _ALLEY_M / 2
        row = np.abs(rows_y_m - row_y_m).argmin()
        truth = (orchard.rows[np.unique(np.concatenate(in_view[start:end]))] == row).sum()
        yield count, truth, f"yaw {yaw}, row {row}"


def from_pixels(labels: Path, model: str, seed: int) -> Iterator[tuple[int, int, str]]:
    scenes = [
        Scene(
            read_photo(one.path), np.hstack([one.points_xy + one.boxes_wh * k for k in (-0.5, 0.5)])
        )
        for one in read_labels(labels)
        if one.boxes_wh is not None and len(one.boxes_wh)
    ]
    mounts = {
        "square": (0, 0, 0),
        "yaw 25": (25, 0, 0),
        "yaw -30": (-30, 10, 0),
        "swing": (0, 0, 10),
    }
    with Counter.load(model) as loaded:
        for index, (name, (yaw, pitch, swing)) in enumerate(mounts.items()):
            camera = SimulatedCamera((1024, 768), 75, yaw=yaw, pitch=pitch, swing=swing)
            row, detect = LayeredRow(scenes, 20, seed=seed + index), VideoDetector(loaded)
            counter = RowCounter(camera.size_wh, detect.threshold)
            for bgr in row.film(camera, Drive.through([-3, 23], fps=10)):
                counter.update(detect(bgr), bgr)
            yield counter.finish(), row.true_count(), name


def show(results: Iterable[tuple[int, int, str]]) -> None:
    errors = []
    for count, truth, name in results:
        errors.append(abs(count / truth - 1))
        print(f"{count / truth - 1:+7.1%} {count:6} of {truth:<6} {name}", flush=True)
    print(f"mean {np.mean(errors):.1%}, worst {max(errors):.1%}")


def main() -> None:
    trials = {make.__name__: make for make in (angles, canopy, hand, events, long, askew)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*trials, "track", "pixels"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=9000)
    parser.add_argument("--model", default="apple-boxes")
    asked = parser.parse_args()
    if asked.name == "track":
        show(leg for yaw in (0, 25) for leg in along_track(asked.data, yaw, asked.seed))
    elif asked.name == "pixels":
        show(from_pixels(asked.data, asked.model, asked.seed))
    else:
        with ProcessPoolExecutor() as pool:
            show(pool.map(run, trials[asked.name](), range(asked.seed, 2**31)))


if __name__ == "__main__":
    main()
