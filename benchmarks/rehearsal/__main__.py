"""python -m benchmarks.rehearsal FOLDER PHOTOS [--cuts 20] [--only STEP...]

It needs root, and keeps its disks in FOLDER. `--only` carries on with the last run's disk.
"""

import argparse
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from benchmarks.rehearsal.image import build_image
from benchmarks.rehearsal.machine import Machine
from benchmarks.rehearsal.steps import STEPS, Day
from benchmarks.rehearsal.stick import build_stick
from edgecount.sources.photos import photos_of

_PHOTOS = 10


def _passes(step: Callable[[Day], str], day: Day) -> bool:
    """A run takes over an hour, so one step's failure does not keep the others from being tried."""
    try:
        print(f"{step.__name__}: {step(day)}.", flush=True)
    except Exception:
        traceback.print_exc()
        print(day.unit.attempt("journalctl -n 30 -u 'edgecount*'").out, file=sys.stderr, flush=True)
        if step is Day.install:
            raise
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cuts", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=[step.__name__ for step in STEPS])
    given = parser.parse_args()
    folder, photos = given.folder.absolute(), list(photos_of(given.photos))[:_PHOTOS]
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "flash.img").exists():
        build_image(folder)
    stick, disk = build_stick(folder, photos), folder / "unit.qcow2"
    if not given.only:
        overlay = "qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b"
        subprocess.run([*overlay, folder / "flash.img", disk], check=True)
    day = Day(lambda: Machine(folder, disk, stick), photos, given.cuts)
    day.unit = day.boot()
    try:
        steps = [step for step in STEPS if not given.only or step.__name__ in given.only]
        failed = [step.__name__ for step in steps if not _passes(step, day)]
    finally:
        day.unit.shut_down()
    if failed:
        sys.exit(f"These steps failed: {', '.join(failed)}.")
    print("Those steps passed." if given.only else "The rehearsal passed.")


if __name__ == "__main__":
    main()
