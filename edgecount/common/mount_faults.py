"""What can be wrong with how a camera is mounted or driven, in words."""

from typing import Literal

MountFault = Literal["along the row", "too far apart", "too far from the row"]

MOUNT_FAULTS: dict[MountFault, str] = {
    "along the row": (
        "looks along the alley, where its own row cannot be told from the other."
        " Turn it to within 45 degrees of facing the trees"
    ),
    "too far apart": (
        "takes pictures that hardly overlap. Drive more slowly, or move it further from the trees"
    ),
    "too far from the row": (
        "has seen fruit only at over twice the --distance that was given, which is taken for the"
        " row behind. Check --distance, and that it faces its row"
    ),
}
"""What follows "The camera" for each."""

UNCOUNTABLE: tuple[MountFault, ...] = ("along the row", "too far from the row")
"""With these the count is wrong. With the other it is right for what the pictures show."""
