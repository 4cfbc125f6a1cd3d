"""Another tracker's boxes, which may leave the picture, and those of another video."""

from pathlib import Path

import numpy as np
import pytest

SIZE_WH = (640, 480)
FRAMES = 16


def write_row(step_xy, seen_wh=SIZE_WH, coasting=0, has_identities=True):
    """Writes the tracks of fruit that pass a picture of `seen_wh`, and gives their number."""
    places = np.random.default_rng(0).uniform(-700, 1400, (400, 2))
    lines, last_seen = [], {}
    for frame in range(1, FRAMES + 1):
        for fruit, (x, y) in enumerate(places + np.multiply(step_xy, frame)):
            if 0 <= x <= seen_wh[0] - 24 and 0 <= y <= seen_wh[1] - 24:
                last_seen[fruit] = frame
            if frame - last_seen.get(fruit, -FRAMES) <= coasting:
                lines.append(f"{frame},{fruit if has_identities else -1},{x:.1f},{y:.1f},24,24,1")
    Path("row").mkdir(exist_ok=True)
    Path("row/det.txt").write_text("\n".join(lines))
    Path("row/seqinfo.ini").write_text(
        f"[Sequence]\nimWidth={SIZE_WH[0]}\nimHeight={SIZE_WH[1]}\nframeRate=10\nseqLength={FRAMES}"
    )
    return len(last_seen)


def scan(run):
    return run("scan", "row", "--detections", "det.txt", "--json")


@pytest.mark.parametrize(
    ("step_xy", "has_identities"),
    [((-50, 0), True), ((50, 0), True), ((0, 40), True), ((0, -40), True), ((-50, 0), False)],
)
def test_boxes_that_coast_out_of_the_picture_are_dropped(run, step_xy, has_identities):
    fruit = write_row(step_xy, coasting=6, has_identities=has_identities)
    assert scan(run).record["count"] == fruit


@pytest.mark.parametrize("has_identities", [True, False])
@pytest.mark.parametrize("step_xy", [(-50, 0), (50, 0)])
@pytest.mark.parametrize("seen_wh", [(1280, 720), (860, 480), (480, 640)])
def test_boxes_of_a_larger_video_are_refused(run, seen_wh, step_xy, has_identities):
    write_row(step_xy, seen_wh, has_identities=has_identities)
    ran = scan(run)
    assert (ran.status, ran.out) == (1, "")
    assert "outside the 640x480" in ran.err


def test_boxes_that_are_all_outside_are_refused(run):
    write_row((50, 0))
    Path("row/det.txt").write_text("1,1,-300,50,24,24,1")
    assert "outside the 640x480" in scan(run).err
