"""Passes that were recorded to disk: a video, a folder of pictures, or a MOT folder."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from edgecount.common.errors import EdgecountError
from edgecount.sources.cards import COMPANION_SUFFIXES, is_card, videos_below
from edgecount.sources.chapters import Chapter, is_later_chapter, joined_chapters, timeline_of
from edgecount.sources.folders import files_in, folders_in, listed
from edgecount.sources.frames import Frame, FrameSource, Gap, frame_of
from edgecount.sources.mot import SequenceInfo, read_sequence_info
from edgecount.sources.photos import PHOTO_LIKE_SUFFIXES, SUFFIXES, read_photo
from edgecount.sources.video import DAMAGED, VIDEO_SUFFIXES

_log = logging.getLogger(__name__)

_INFO_NAME = "seqinfo.ini"
_MISSING_CHAPTER = "a chapter is missing or cut off"
_LOSSES_NAMED = 5


class VideoSource(FrameSource):
    """A video file, or the chapters of one recording on one time axis."""

    has_pictures = True

    def __init__(self, name: str, paths: Sequence[Path], by_fields: bool = False) -> None:
        """With `by_fields`, each field of interlaced video is a frame."""
        self.timeline = timeline_of(paths)
        first, last = self.timeline.chapters[0].video, self.timeline.chapters[-1]
        self._by_fields = by_fields
        fields = 2 if by_fields and first.is_interlaced() else 1
        length = last.video.length and round(last.start_s * first.fps) + last.video.length
        super().__init__(name, SequenceInfo(None, length and fields * length, fields * first.fps))
        self.files = [chapter.video.path for chapter in self.timeline.chapters]
        self.problems = list(self.timeline.problems)
        # Some GoPros give every chapter the time of the first.
        self.began = None if is_later_chapter(paths[0]) else first.began

    @property
    def duration_s(self) -> float | None:
        """How long it is declared to last, without what an edit list hides."""
        last = self.timeline.chapters[-1]
        return last.video.duration_s and last.start_s + last.video.duration_s

    def frames(self) -> Iterator[Frame]:
        """Gives each frame at its own time. Those that are lost keep their numbers."""
        number, before_s, cause = 0, 0.0, None
        for chapter in self.timeline.chapters:
            video, losses = chapter.video, 0
            cause = _MISSING_CHAPTER if chapter.follows_missing else cause
            for bgr, own_time_s in self._pictures(chapter):
                time_s = chapter.start_s + own_time_s
                if len(video.gaps) > losses:
                    losses, cause = len(video.gaps), cause or DAMAGED
                if cause:
                    self.gaps.append(Gap(before_s, time_s, cause))
                    number += max(round((time_s - before_s) * (self.fps or 0)) - bool(number), 0)
                number += 1
                yield frame_of(number, bgr, time_s)._replace(after_gap=cause is not None)
                before_s, cause = time_s, None
            self._note_losses(chapter)
            if video.cut_off:
                cause = _MISSING_CHAPTER
            elif len(video.gaps) > losses:
                cause = DAMAGED
        if cause == DAMAGED and video.gaps:
            self.gaps.append(Gap(before_s, chapter.start_s + video.gaps[-1].end_s, cause))

    def _pictures(self, chapter: Chapter) -> Iterator[tuple[np.ndarray, float]]:
        """A later chapter that cannot be decoded costs only itself."""
        try:
            yield from chapter.video.frames(self._by_fields)
        except EdgecountError as error:
            if chapter is self.timeline.chapters[0]:
                raise
            chapter.video.cut_off = error.problem.rstrip(".")

    def _note_losses(self, chapter: Chapter) -> None:
        video = chapter.video
        subject = "it" if len(self.files) == 1 else f"its chapter {video.path.name}"
        if video.gaps:
            times = [f"{gap.start_s:.1f} to {gap.end_s:.1f} s" for gap in video.gaps]
            lost_s = sum(gap.end_s - gap.start_s for gap in video.gaps)
            self.problems.append(
                f"{subject} is damaged, and {lost_s:.2f} s are lost:"
                f" {', '.join(times[:_LOSSES_NAMED])}{' and on' * (len(times) > _LOSSES_NAMED)}"
            )
        if video.cut_off:
            self.cut_off = True
            self.problems.append(f"{subject} is cut off: {video.cut_off}")


class PhotoSource(FrameSource):
    """Pictures in order. One that cannot be read is named, and keeps its number."""

    has_pictures = True

    def __init__(self, name: str, photos: list[Path], info: SequenceInfo) -> None:
        super().__init__(name, info._replace(length=len(photos)))
        self.files = photos
        if info.length and info.length > len(photos):
            self.cut_off = True
            self.problems.append(f"it is cut off: it has {len(photos)} of {info.length} pictures")

    def frames(self) -> Iterator[Frame]:
        """Gives each picture that can be read."""
        readable = False
        for number, path in enumerate(self.files, 1):
            try:
                bgr = read_photo(path)
            except EdgecountError as error:
                self.problems.append(f"skipped {error}".rstrip("."))
            else:
                readable = True
                yield frame_of(number, bgr)
        if not readable:
            raise EdgecountError(f"none of its pictures can be read ({self.problems[-1]}).")


class Recording(NamedTuple):
    """Where one pass lies on disk."""

    path: Path
    loose_photos: tuple[Path, ...] = ()
    """If only these of the folder's pictures were named."""
    later_chapters: tuple[Path, ...] = ()


def open_recording(path: Path, name: str | None = None, by_fields: bool = False) -> FrameSource:
    """Opens a video or a folder as one pass, which is called `name`, or else by its path.

    `by_fields` is as in `VideoSource`. A MOT folder's frames keep the numbers that its files use.
    """
    name = name or str(path)
    if not path.exists():
        raise EdgecountError("no such file or folder.", path)
    if not path.is_dir():
        return VideoSource(name, [path], by_fields)
    videos, photos = files_in(path, VIDEO_SUFFIXES), files_in(path, PHOTO_LIKE_SUFFIXES)
    is_mot = (path / _INFO_NAME).is_file()
    info = read_sequence_info(path / _INFO_NAME) if is_mot else SequenceInfo()
    if mot_photos := files_in(path / info.pictures, PHOTO_LIKE_SUFFIXES):
        return PhotoSource(name, mot_photos, info)
    if is_mot and len(videos) == 1:
        return VideoSource(name, videos)
    if photos and videos:
        raise EdgecountError(
            f"it holds both video ({listed(videos)}) and pictures ({listed(photos)}), which are not"
            " one pass. Name each video, or the pictures with a wildcard.",
            path,
        )
    if photos:
        _name_folders_below(path)
        return PhotoSource(name, photos, info)
    if is_mot and not videos:
        return FrameSource(name, info)
    raise EdgecountError(
        f"it holds no pictures and no {_INFO_NAME} with one video. Name each video or folder"
        " of pictures in it.",
        path,
    )


def _name_folders_below(path: Path) -> None:
    footage = SUFFIXES | VIDEO_SUFFIXES
    if below := [folder for folder in folders_in(path) if files_in(folder, footage)]:
        _log.warning(
            "%s: the folders in it (%s) are not part of this pass. Name each to scan it.",
            path,
            listed(below),
        )


def recordings_in(paths: list[Path]) -> list[Recording]:
    """Gives one pass for each path. Loose photos, as a wildcard gives, are one for each folder."""
    named: dict[Path, Path] = {}
    for path in paths:
        named.setdefault(path.resolve(), path)
    recordings, loose = [], defaultdict(list)
    videos = {path.parent for path in paths if path.suffix.lower() in VIDEO_SUFFIXES}
    for path in named.values():
        if path.suffix.lower() in COMPANION_SUFFIXES and path.parent in videos:
            continue  # a wildcard has brought it
        if path.suffix.lower() not in PHOTO_LIKE_SUFFIXES or path.is_dir():
            recordings.append(Recording(path))
        elif path.parent.resolve() not in named:  # else it is counted with its folder
            loose[path.parent.resolve()].append(path)
    for _, photos in natsorted(loose.items()):
        in_order = natsorted(photos, lambda photo: photo.name)
        recordings.append(Recording(photos[0].parent, tuple(in_order)))
    return recordings


def _videos_of(recording: Recording) -> list[Path]:
    """Gives none if the recording is anything but a video or a tree of videos."""
    path = recording.path
    if not path.is_dir():
        return [path] if path.suffix.lower() in VIDEO_SUFFIXES and path.exists() else []
    if recording.loose_photos or (path / _INFO_NAME).is_file():
        return []
    folders = path, path / SequenceInfo().pictures
    try:
        has_pictures = any(files_in(folder, PHOTO_LIKE_SUFFIXES) for folder in folders)
    except OSError:  # its own pass fails with that, and the others go on
        return []
    return [] if has_pictures and not is_card(path) else videos_below(path)


def recordings_of_each(named: Sequence[Recording]) -> list[list[Recording]]:
    """Gives the passes of each: a card's recordings, or else itself.

    A recording comes once, with all its chapters, under the first that holds its first chapter.
    """
    each: list[list[Recording]] = [[] for _ in named]
    holders: dict[Path, tuple[int, Path]] = {}
    for index, recording in enumerate(named):
        if not (videos := _videos_of(recording)):
            each[index].append(recording)
        for video in videos:
            holders.setdefault(video.resolve(), (index, video))
    for first, *later in natsorted(joined_chapters([video for _, video in holders.values()])):
        index, _ = holders[first.resolve()]
        each[index].append(Recording(first, later_chapters=tuple(later)))
        if later:
            _log.info("%s goes on in %s, and they are one pass.", first, listed(later))
    return each
