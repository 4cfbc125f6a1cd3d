"""The report on simulated blocks with known truth: rows, the interval's coverage, and size.

python -m benchmarks.report rows | interval | size
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from edgecount.report.estimate import estimate, suggest
from edgecount.report.hand_counts import HandCount
from edgecount.report.rows.ground import as_line
from edgecount.report.rows.layout import Block, Row
from edgecount.report.rows.survey_rows import lay_out
from edgecount.report.rows.tally import RowTally, SideTally, Tally
from edgecount.survey.reader import read_drives
from edgecount.survey.records import Side
from edgecount.synthetic.surveyed_block import SimulatedBlock

PATTERNS: dict[str, tuple[list[int], tuple[Side, ...]]] = {
    "every alley": (list(range(21)), ("left", "right")),
    "every second, then the rest": ([*range(0, 21, 2), *range(19, 0, -2)], ("left", "right")),
    "one camera, each alley twice": ([n for n in range(21) for _ in range(2)], ("left",)),
    "skips and repeats": (
        [0, 1, 2, 5, 6, 7, 3, 7, 8, 9, 12, 13, 14, 15, 16, 20],
        ("left", "right"),
    ),
}


def right_share(block: SimulatedBlock, path: Path, rows: str = "track") -> float:
    """Of the rows' fruit, what is in its own row. Row 1 is the westernmost, and so our last."""
    (drive,) = drives = read_drives([path])
    blocks, tracks, _ = lay_out(drives, rows)
    tally = Tally(blocks, drives, tracks)
    truth = np.concatenate([block.true_rows[camera.mount.side] for camera in drive.passes])
    found = np.concatenate([tally.row_of[camera] for camera in drive.passes])
    return float((found == truth.max() - truth)[truth >= 0].mean())


def rows(folder: Path) -> None:
    for receiver, noise_m, drift_m in (("RTK", 0.03, 0.0), ("ordinary", 0.1, 1.0)):
        for name, (alleys, sides) in PATTERNS.items():
            shares = []
            for seed in range(25):
                block = SimulatedBlock(
                    20, 60 + 8 * seed, fruit_a_metre=3, bearing=3 * seed - 36, seed=seed
                )
                path = block.drive(
                    folder / f"{receiver}{name}{seed}", alleys, sides, noise_m, drift_m, 5
                )
                shares.append(100 * right_share(block, path))
            print(f"{receiver}, {name}: {np.mean(shares):.2f}%, worst block {min(shares):.2f}%")


def covers(seed: int, suggested: bool) -> bool:
    """Visibility varies from stretch to stretch and falls in heavy ones. People miscount by 3%."""
    rng, block, tallies = np.random.default_rng(seed), Block("1", []), []
    truth: dict[tuple[RowTally, int], int] = {}
    for number in range(20):
        row = Row(str(number), as_line(np.array([0, 100]) + 3.5j * number), 100)
        block.rows.append(row)
        vigour = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.3, 10))
        fruit, tally = rng.poisson(400 * vigour), RowTally(block, row)
        shows = 0.3 * vigour**-0.15 * np.exp(rng.normal(0, 0.1, 10))
        for side in row.sides:
            seen = rng.binomial(fruit, (shows * np.exp(rng.normal(0, 0.08, 10))).clip(max=1))
            tally.sides[side] = SideTally(
                np.repeat(np.arange(5.0, 100, 10), seen), np.ones(200, bool)
            )
        tallies.append(tally)
        truth |= {(tally, index): count for index, count in enumerate(fruit)}
    places = list(truth)
    picks = suggest(tallies, 10) if suggested else [places[i] for i in rng.permutation(200)[:10]]
    counts = [
        HandCount(row, 10 * i, 10 * i + 10, truth[row, i] * rng.normal(1, 0.03), "")
        for row, i in picks
    ]
    crop = estimate(tallies, counts, 10)
    return bool(crop.low <= sum(truth.values()) <= crop.high)


def interval(folder: Path) -> None:
    for name, suggested in (("suggested", True), ("random", False)):
        share = np.mean([covers(seed, suggested) for seed in range(1000)])
        print(f"10 {name} stretches: {share:.1%} of 1,000 (target 92% to 98%)")


def size(folder: Path) -> None:
    block, path = SimulatedBlock(200, 250, fruit_a_metre=20), folder / "large.db"
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from its parent's
        apart.submit(block.drive, path, stops=20).result()
    for flags in ([], ["--tree-spacing", "1"]):
        command = [sys.executable, "-m", "edgecount", "report", path, "--out", folder / "out"]
        started = time.perf_counter()
        with subprocess.Popen([*map(str, command), *flags], stdout=subprocess.PIPE) as report:
            assert report.stdout is not None
            said = report.stdout.read().decode()
            _, status, usage = os.wait4(report.pid, 0)
        assert status == 0, said
        print(
            f"{said.splitlines()[0]} {flags}: {time.perf_counter() - started:.1f} s,"
            f" {usage.ru_maxrss / 1024:.0f} MB, a page of"
            f" {(folder / 'out/report.html').stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"rows": rows, "interval": interval, "size": size}[sys.argv[1]](Path(scratch))
