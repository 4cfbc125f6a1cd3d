"""Which video files are chapters of one recording, and where each lies on its time axis."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from edgecount.common.errors import EdgecountError, user_error
from edgecount.sources.folders import files_in, listed
from edgecount.sources.video import Video

_log = logging.getLogger(__name__)

# GX010007 and GX020007 (GH for H.264); on cameras before the HERO6, GOPR0007 and GP010007.
_GOPRO_NAME = re.compile(r"G(?:OPR|(?P<kind>[HXP])(?P<chapter>\d\d))(?P<recording>\d{4})", re.I)
_CLOCK_SLACK_S = 1.5  # a container's creation time is in whole seconds


class _GoProName(NamedTuple):
    recording: tuple[Path, str, str, str]
    chapter: int
    """From 1."""


class Chapter(NamedTuple):
    """One file of a recording."""

    video: Video
    start_s: float
    """From the recording's first frame."""
    follows_missing: bool = False


class Timeline(NamedTuple):
    """The chapters of a recording that can be opened, in order."""

    chapters: list[Chapter]
    problems: list[str]
    """Those that are missing or cannot be opened."""
    is_estimated: bool
    """Whether a chapter's start rests on a guess at the length of one before it."""


def _gopro_name(path: Path) -> _GoProName | None:
    if not (match := _GOPRO_NAME.fullmatch(path.stem)):
        return None
    kind = (match["kind"] or "P").upper()
    recording = path.parent.resolve(), kind, match["recording"], path.suffix.lower()
    return _GoProName(recording, int(match["chapter"] or 0) + (kind == "P"))


def is_later_chapter(path: Path) -> bool:
    """Says whether the file's name shows that its recording began in another."""
    name = _gopro_name(path)
    return name is not None and name.chapter > 1


def _opened(path: Path) -> Video | None:
    try:
        return Video(path)
    except (EdgecountError, OSError):  # its scan will say why
        return None


def _continues(before: Video | None, video: Video | None) -> bool:
    if not (before and video and before.began and video.began and before.duration_s):
        return False
    apart_s = video.began.since_1970_s - before.began.since_1970_s
    is_next = apart_s > _CLOCK_SLACK_S and abs(apart_s - before.duration_s) <= _CLOCK_SLACK_S
    return is_next and before.encoding == video.encoding


def _runs_by_clock(paths: list[Path]) -> list[list[Path]]:
    runs: list[list[Path]] = []
    before = None
    for path in natsorted(paths):
        video = _opened(path) if len(paths) > 1 else None
        if _continues(before, video):
            runs[-1].append(path)
        else:
            runs.append([path])
        before = video
    return runs


def _name_chapters_left_out(chapters: list[Path], name: _GoProName) -> None:
    given = {path.name for path in chapters}
    beside = files_in(chapters[0].parent, [chapters[0].suffix.lower()])
    others = [
        path
        for path in beside
        if path.name not in given and (one := _gopro_name(path)) and one.recording == name.recording
    ]
    if others:
        _log.warning(
            "%s: more of its recording (%s) is left out. Name all its chapters, or their folder.",
            chapters[0],
            listed(others),
        )
    elif name.chapter > 1:
        _log.warning(
            "%s is chapter %d of a recording whose start is missing.", chapters[0], name.chapter
        )


def joined_chapters(videos: Sequence[Path]) -> list[list[Path]]:
    """Gives the files of each recording that these videos hold, from its first chapter on.

    GoPro's chapters are known by their names. Others lie in one folder, are named alike but for
    their numbers, and each begins by the camera's clock as the one before it ends.
    """
    gopro, alike = defaultdict(list), defaultdict(list)
    for path in videos:
        if name := _gopro_name(path):
            gopro[name.recording].append((name, path))
        else:
            alike[path.parent.resolve(), re.sub(r"\d+", "0", path.name.lower())].append(path)
    recordings = [run for paths in alike.values() for run in _runs_by_clock(paths)]
    for named in map(sorted, gopro.values()):
        recordings.append([path for _, path in named])
        _name_chapters_left_out(recordings[-1], named[0][0])
    return recordings


def _numbers(paths: Sequence[Path]) -> list[int]:
    names = map(_gopro_name, paths)
    return [name.chapter if name else number for number, name in enumerate(names, 1)]


def timeline_of(paths: Sequence[Path]) -> Timeline:
    """Opens a recording's chapters, and lays them end to end. The first must open."""
    chapters, problems, is_estimated = [Chapter(Video(paths[0]), 0.0)], [], False
    numbers = _numbers(paths)
    opened_number = numbers[0]
    for path, number, number_before in zip(paths[1:], numbers[1:], numbers, strict=False):
        problems += [
            f"its chapter {lost} is missing, before {path.name}"
            for lost in range(number_before + 1, number)
        ]
        try:
            video = Video(path)
        except (EdgecountError, OSError) as error:
            problems.append(f"skipped its chapter {user_error(error)}".rstrip("."))
            continue
        before, missing = chapters[-1], number - opened_number - 1
        before_s = before.video.duration_s or _last_time_s(before.video)
        apart_s = before_s * (1 + missing)  # a camera's chapters are about equally long
        if missing and (by_clock_s := _apart_s(before.video, video)) > before_s:
            apart_s = by_clock_s
        elif missing:  # some GoPros date all chapters alike
            is_estimated = True
        chapters.append(Chapter(video, before.start_s + apart_s, follows_missing=missing > 0))
        opened_number = number
    return Timeline(chapters, problems, is_estimated)


def _apart_s(before: Video, video: Video) -> float:
    if not (before.began and video.began):
        return 0.0
    return video.began.since_1970_s - before.began.since_1970_s


def _last_time_s(video: Video) -> float:
    return max(time_s for _, time_s in video.frames()) + 1 / video.fps
