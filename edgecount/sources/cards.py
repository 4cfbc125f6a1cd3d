"""The footage on a camera's card, or in any other tree of videos."""

import logging
import re
from pathlib import Path

from edgecount.sources.folders import files_below, files_in, folders_in, listed
from edgecount.sources.photos import PHOTO_LIKE_SUFFIXES
from edgecount.sources.video import VIDEO_SUFFIXES

_log = logging.getLogger(__name__)

COMPANION_SUFFIXES = frozenset({".lrv", ".lrf", ".thm", ".srt"})
"""What a camera writes beside a video: a small copy, a thumbnail, or its telemetry."""

_UNREAD_VIDEO_SUFFIXES = frozenset({".360", ".insv", ".osv", ".mxf", ".wmv", ".flv"})
_CAMERA_FOLDER = re.compile(r"DCIM|\d{3}(GOPRO|MEDIA|APPLE)", re.I)
_SONY_SMALL_COPIES = (("M4ROOT", "SUB"), ("M4ROOT", "THMBNL"))


def is_card(folder: Path) -> bool:
    """Says whether the folder is plainly a camera's card, a part of one, or a copy of either."""
    whole = folder.resolve()
    near = [whole, whole.parent, *folders_in(folder)]
    has_small_copies = bool(files_in(folder, COMPANION_SUFFIXES - {".srt"}))
    return has_small_copies or any(_CAMERA_FOLDER.fullmatch(path.name) for path in near)


def videos_below(folder: Path) -> list[Path]:
    """Gives the videos in and below the folder. If it has any, what is left out is named."""
    kinds = VIDEO_SUFFIXES | PHOTO_LIKE_SUFFIXES | _UNREAD_VIDEO_SUFFIXES
    files = [
        path
        for path in files_below(folder, kinds)
        if path.parent.parts[-2:] not in _SONY_SMALL_COPIES
    ]
    # An iPhone keeps three seconds of video with each Live Photo.
    live = {path.with_suffix("") for path in files if path.suffix.lower() == ".heic"}
    stills, videos, unread = [], [], []
    for path in files:
        suffix = path.suffix.lower()
        if suffix in PHOTO_LIKE_SUFFIXES or (suffix == ".mov" and path.with_suffix("") in live):
            stills.append(path)
        elif suffix in VIDEO_SUFFIXES:
            videos.append(path)
        else:
            unread.append(path)
    if videos and stills:
        _log.warning(
            "%s: its stills (%s) are left out. `count` counts photos.", folder, listed(stills)
        )
    if unread:
        _log.warning(
            "%s: video of a kind that is not read (%s) is left out. Export it as MP4.",
            folder,
            listed(unread),
        )
    return videos
