"""Which way a camera looked, by the way that its picture moves.

From a camera that looks to the left of a tractor that drives forwards, the trees go by leftwards.
"""

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.survey.reader import DriveRecord, PassRecord
from edgecount.survey.records import Side

_FEWEST_WIDTHS = 2.0
_ONE_WAY_SHARE = 0.6  # of all its travel, that must be left once backing up is taken off
_TREE_S = 1.0
_SAME_TREES = 0.5  # the correlation of two cameras' fruit from tree to tree


def side_shown(camera: PassRecord) -> Side:
    """Gives the side that the picture moves as from, if that is clear."""
    steps = np.diff(camera.moved)
    if abs(steps.sum()) < max(_FEWEST_WIDTHS, _ONE_WAY_SHARE * np.abs(steps).sum()):
        return "unknown"
    return "left" if steps.sum() < 0 else "right"


def _see_other_trees(one: PassRecord, other: PassRecord) -> bool:
    edges = np.arange(one.look_s[0], one.look_s[-1] + 2 * _TREE_S, _TREE_S)
    counts = np.array([np.histogram(camera.fruit_s, edges)[0] for camera in (one, other)])
    counts = counts[:, counts.any(0)]
    return not (counts.size and counts.std(1).all() and np.corrcoef(counts)[0, 1] > _SAME_TREES)


def settle_sides(drive: DriveRecord, confirmed: set[PassRecord]) -> list[PassRecord]:
    """Finds each side that was not given, and gives those cameras. A wrong side is an error.

    With no track the side only tells cameras apart, so nothing is checked.
    """
    found = []
    for camera in drive.passes:
        typed, shown = camera.mount.side, side_shown(camera)
        if (
            typed == "unknown"
            and shown != "unknown"
            and (len(drive.fixes) or len(drive.passes) > 1)
        ):
            camera.mount = camera.mount._replace(side=shown)
            found.append(camera)
        elif typed == "unknown":
            has_log = drive.log_placed_by in ("offset", "same length", "clock")
            if has_log and len(camera.fruit_s):
                raise EdgecountError(
                    f"the picture of {camera.source} does not show which side it looked to. Give"
                    " --side here, with no new scan.",
                    drive.survey,
                )
        elif len(drive.fixes) and shown not in (typed, "unknown") and camera not in confirmed:
            across = [one for one in drive.passes if one.mount.side == shown == side_shown(one)]
            if not any(_see_other_trees(camera, one) for one in across):
                raise EdgecountError(
                    f"{camera.source} was scanned with --side {typed}, but its picture moves as"
                    f" from a camera that looks {shown}. Give --side {shown} here, with no new"
                    " scan. If its picture is not upright, or it was driven backwards, give"
                    f" --side {typed}.",
                    drive.survey,
                )
    return found
