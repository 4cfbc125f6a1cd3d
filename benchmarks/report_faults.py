"""The report on simulated blocks whose survey or hand counts have faults.

python -m benchmarks.report_faults [BLOCKS]

Each report must be within 3% of the faultless one's yield, or give none and name the cause.
"""

import csv
import logging
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount import EdgecountError, api
from edgecount.synthetic.surveyed_block import SimulatedBlock

FIRST_SEED = 13000
FAULTS = {"flawed": 0.6, "wrong side": 0.15, "offset": 0.6, "restart": 0.5, "mistyped": 0.2}
"""The share of blocks that have each."""
CAUSES = {
    "flawed": "the camera did not see",
    "restart": "the camera did not see",
    "wrong side": "--side",
    "mistyped": "unlike the other counts",
}
TOLERANCE = 0.03


def change(survey: Path, *statements: str) -> None:
    with closing(sqlite3.connect(survey)) as connection:
        connection.executescript(";".join(statements))


def duration_s(survey: Path) -> float:
    with closing(sqlite3.connect(survey)) as connection:
        return float(connection.execute("SELECT max(time_s) FROM looks").fetchone()[0])


def as_video(survey: Path) -> Path:
    """Makes the drive one of files, whose log's offset was typed."""
    change(survey, "UPDATE drives SET key = uuid")
    return survey


def flaw(survey: Path, camera: int, start_s: float, end_s: float, finds_one_in: int = 3) -> None:
    """Has a camera face the sun for a time."""
    there = f"pass = {camera} AND time_s BETWEEN {start_s} AND {end_s}"
    change(
        survey,
        f"UPDATE looks SET flaw = 'blown out' WHERE {there}",
        f"DELETE FROM fruit WHERE {there} AND track % {finds_one_in} > 0",
    )


def swap_sides(survey: Path) -> None:
    change(survey, "UPDATE passes SET side = iif(side = 'left', 'right', 'left')")


def offset_log(survey: Path, ahead_s: float) -> None:
    far_s = 1e6  # so that no two fixes have one time on the way
    change(survey, *(f"UPDATE fixes SET time_s = time_s + {s}" for s in (far_s, ahead_s - far_s)))


def keep_between(survey: Path, start_s: float, end_s: float) -> None:
    outside = f"time_s NOT BETWEEN {start_s} AND {end_s}"
    change(survey, *(f"DELETE FROM {one} WHERE {outside}" for one in ("fruit", "looks", "fixes")))


def write_counts(path: Path, counts: list[tuple[str, str, float]]) -> Path:
    path.write_text("row,stretch,count\n" + "".join(f"{r},{s},{n:.0f}\n" for r, s, n in counts))
    return path


class Outcome(NamedTuple):
    faults: list[str]
    is_clean_refused: bool
    error: float | None
    """Of the yield, or None if there was none."""
    is_cause_named: bool
    offset_error_s: float | None


def _hand_counts(report: Path, rng: np.random.Generator) -> list[tuple[str, str, float]]:
    def lines(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((report / name).read_text("utf-8-sig").splitlines()))

    seen = {(one["row"], one["stretch"]): one["visible"] for one in lines("stretches.csv")}
    places, factor = [(o["row"], o["stretch"]) for o in lines("to-count.csv")], rng.uniform(1, 2.5)
    return [(*at, float(seen[at]) * factor * np.exp(rng.normal(0, 0.15))) for at in places]


def trial(seed: int, folder: Path) -> Outcome:
    rng, out = np.random.default_rng(seed), folder / "out"
    block = SimulatedBlock(int(rng.integers(6, 13)), rng.uniform(60, 140), seed=seed)
    drift_m = 0.5 * (seed % 2)

    def survey(name: str) -> Path:
        return as_video(block.drive(folder / name, noise_m=0.03 + drift_m / 5, drift_m=drift_m))

    surveys, faults = [survey("first.db")], [one for one in FAULTS if rng.random() < FAULTS[one]]
    try:
        api.report(surveys, out=out)
        counts = _hand_counts(out, rng)
        clean = api.report(surveys, out=out, hand_counts=write_counts(folder / "h.csv", counts))
    except EdgecountError as error:
        print(f"  {seed}, with no fault: {error}")
        return Outcome(faults, True, None, True, None)
    whole_s, ahead_s = duration_s(surveys[0]), rng.uniform(-10, 10) * ("offset" in faults)
    if "restart" in faults:
        surveys.append(survey("second.db"))
        off_s = rng.uniform(0.2, 0.8) * whole_s
        keep_between(surveys[0], 0, off_s)
        keep_between(surveys[1], off_s + rng.uniform(5, 30), whole_s)
    sun = int(rng.integers(1, 3)), (sun_s := rng.uniform(0, whole_s)), sun_s + rng.uniform(10, 120)
    for one in surveys:
        offset_log(one, ahead_s)
        if "flawed" in faults:
            flaw(one, *sun)
        if "wrong side" in faults:
            swap_sides(one)
    if "mistyped" in faults:
        row, stretch, count = counts.pop(rng.integers(len(counts)))
        counts.append((row, stretch, count * rng.choice([0.1, 10])))
    try:
        found = api.report(surveys, out=out, hand_counts=write_counts(folder / "h.csv", counts))
    except EdgecountError as error:
        is_named = any(CAUSES[one] in str(error) for one in faults if one in CAUSES)
        if not is_named:
            print(f"  {seed} {faults}: {error}")
        return Outcome(faults, False, None, is_named, None)
    assert found.yield_
    assert clean.yield_
    off = found.yield_["fruit"]["total"] / clean.yield_["fruit"]["total"] - 1
    shifts_s = np.array([one["gps_shift_s"] for one in found.passes])
    return Outcome(faults, False, off, True, np.abs(shifts_s - ahead_s).max() if ahead_s else None)


def main(blocks: int) -> None:
    logging.disable(logging.WARNING)
    kinds, errors, offsets_s = Counter[str](), [], []
    for seed in range(FIRST_SEED, FIRST_SEED + blocks):
        with tempfile.TemporaryDirectory() as folder:
            one = trial(seed, Path(folder))
        if one.is_clean_refused:
            kinds["refused with no fault"] += 1
        elif one.error is None:
            kinds["cause named" if one.is_cause_named else "refused for another cause"] += 1
        else:
            errors.append(abs(one.error))
            kinds["within 3%" if errors[-1] <= TOLERANCE else "wrong"] += 1
            if errors[-1] > TOLERANCE or (one.offset_error_s or 0) > 0.3:
                print(f"  {seed} {one}", flush=True)
        offsets_s += [one.offset_error_s] * (one.offset_error_s is not None)
    print(f"{dict(kinds)}; the worst yield is {max(errors):.1%} out")
    print(f"{len(offsets_s)} offsets, the worst {max(filter(None, offsets_s)):.2f} s out")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
