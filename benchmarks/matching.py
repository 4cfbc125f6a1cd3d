"""Time a frame for motion and matching, and time and memory over a long row, on simulated boxes.

python -m benchmarks.matching [--frames 100000]
"""

import argparse
import resource
import time
from collections.abc import Iterator

import numpy as np

from edgecount import RowCounter
from edgecount.synthetic.box_row import SimulatedRow, spoiled

_SIZE_WH, _STEP_PX = (1920, 1080), 40


def frame_times_ms(row: SimulatedRow, frames: int, spoil: bool = False) -> Iterator[float]:
    counter, detections = RowCounter(_SIZE_WH), row.frames(range(0, frames * _STEP_PX, _STEP_PX))
    for found in spoiled(detections, _SIZE_WH, 0) if spoil else detections:
        started = time.perf_counter()
        counter.update(found)
        yield 1000 * (time.perf_counter() - started)
    print(f"  counted {counter.finish()} of {row.true_count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    frames = parser.parse_args().frames
    for in_view, size_px in ((100, 48), (1000, 20)):
        for spoil in (False, True):
            print(f"{in_view} in view{', spoiled' * spoil}")
            row = SimulatedRow(300 * _STEP_PX, in_view, size_px=size_px, size_wh=_SIZE_WH)
            ms = list(frame_times_ms(row, 300, spoil))
            print("  ms: p50 {:.2f}, p99 {:.2f}".format(*np.percentile(ms, (50, 99))))
    print(f"{frames} frames, 100 in view")
    row, tenth = SimulatedRow(frames * _STEP_PX, 100, size_px=48, size_wh=_SIZE_WH), []
    for ms_now in frame_times_ms(row, frames):
        tenth.append(ms_now)
        if len(tenth) == frames // 10:
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"  p50 {np.median(tenth):.2f} ms, peak {megabytes:.0f} MB", flush=True)
            tenth.clear()


if __name__ == "__main__":
    main()
