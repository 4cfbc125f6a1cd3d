"""Which passes the user's files are, and the settings of each."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.flags import one_each
from edgecount.scanning.gps_logs import clock_offsets_s, log_beside
from edgecount.scanning.keyframes import KeyframeSource
from edgecount.scanning.rig import Rig
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import FrameSource
from edgecount.sources.mot import SequenceInfo
from edgecount.sources.recordings import (
    PhotoSource,
    Recording,
    VideoSource,
    open_recording,
    recordings_in,
    recordings_of_each,
)
from edgecount.survey.keyframes import pass_ids
from edgecount.survey.store import is_survey

T = TypeVar("T")


class GpsChoice(NamedTuple):
    """The flags that say which log there is, and where each pass lies in it."""

    gps: str | None = None
    offsets_s: Sequence[float] = ()
    clock_offsets_s: Sequence[float] = ()


@dataclass(frozen=True)
class FilePass:
    """One pass that is to be scanned from disk."""

    path: Path
    name: str
    settings: ScanSettings = ScanSettings()  # noqa: RUF009
    loose_photos: tuple[Path, ...] = ()
    """If only these of the folder's pictures are meant."""
    survey_pass_id: int | None = None
    """If `path` is a survey, the pass whose keyframes are meant."""
    gps_log: Path | None = None
    later_chapters: tuple[Path, ...] = ()
    """If `path` is a video, the files that its recording goes on in."""
    by_fields: bool = True
    """Whether each field of interlaced video is a frame, as it is not to given detections."""

    def open(self) -> FrameSource:
        """Opens its frames."""
        if self.survey_pass_id is not None:
            return KeyframeSource(self.path, self.survey_pass_id)
        if self.loose_photos:
            return PhotoSource(self.name, list(self.loose_photos), SequenceInfo())
        if self.later_chapters:
            return VideoSource(self.name, [self.path, *self.later_chapters], self.by_fields)
        return open_recording(self.path, self.name, self.by_fields)

    def absolute(self) -> "FilePass":
        """Gives the same pass for a process with another working folder."""
        return replace(
            self,
            path=self.path.absolute(),
            loose_photos=tuple(photo.absolute() for photo in self.loose_photos),
            gps_log=self.gps_log and self.gps_log.absolute(),
            later_chapters=tuple(chapter.absolute() for chapter in self.later_chapters),
        )


def passes_in(paths: list[Path]) -> list[list[FilePass]]:
    """Gives the passes of each source: a video, a card, a folder's photos or a survey's camera."""
    named = recordings_in(paths)
    each = []
    for (path, *_), recordings in zip(named, recordings_of_each(named), strict=True):
        if not is_survey(path):
            each.append(list(map(_pass_of, recordings)))
        elif ids := pass_ids(path):
            each += [[FilePass(path, str(path), survey_pass_id=pass_id)] for pass_id in ids]
        else:
            raise EdgecountError("it has no frames.", path)
    return each


def _pass_of(recording: Recording) -> FilePass:
    path, loose_photos, later_chapters = recording
    return FilePass(path, str(path), loose_photos=loose_photos, later_chapters=later_chapters)


def _spread(values: Sequence[T], sources: list[list[FilePass]]) -> Sequence[T]:
    """Gives each pass its source's value, if there is one for each source."""
    if len(values) != len(sources):
        return values
    return [value for value, passes in zip(values, sources, strict=True) for _ in passes]


def with_settings(
    sources: list[list[FilePass]], shared: ScanSettings, rig: Rig, choice: GpsChoice
) -> list[FilePass]:
    """Gives each pass the `shared` settings, with its own part of the rig and of the GPS log."""
    passes, gps = [one for source in sources for one in source], choice.gps
    refuse_if(
        gps and Path(gps).suffix and 0 < len(choice.offsets_s) < len(passes),
        "with one log for several videos, give --gps-offset for each, or for none.",
    )
    rig = replace(
        rig,
        side=_spread(rig.side, sources),
        ahead=_spread(rig.ahead, sources),
        aside=_spread(rig.aside, sources),
        distance=_spread(rig.distance, sources),
        mask=_spread(rig.mask, sources),
    )
    each_settings = rig.settings(shared, len(passes), needs_side=False)  # a report finds it
    offsets_s = one_each("gps-offset", _spread(choice.offsets_s, sources), len(passes), None)
    clocks_s = one_each("clock-offset", _spread(choice.clock_offsets_s, sources), len(passes), None)
    planned = []
    for one, settings, offset_s, clock_s in zip(
        passes, each_settings, offsets_s, clocks_s, strict=True
    ):
        if one.survey_pass_id is not None:
            keyframes = KeyframeSource(one.path, one.survey_pass_id)
            asked, settings = settings, keyframes.carried_over(settings, bool(rig.mask))
            refuse_if(
                gps or (rig.has_mount and asked.mount != settings.mount),
                f"{one.path} keeps its own track and mounting. Leave out --gps, --side, --ahead,"
                " --aside and --distance.",
            )
        settings = replace(settings, gps_offset_s=offset_s, clock_offset_s=clock_s)
        gps_log = log_beside(one.path, gps) if gps else None
        planned.append(replace(one, settings=settings, gps_log=gps_log))
    if not gps or choice.offsets_s or choice.clock_offsets_s:
        return planned
    return _with_clocks_found(planned, is_one_log=bool(Path(gps).suffix))


def _with_clocks_found(passes: list[FilePass], is_one_log: bool) -> list[FilePass]:
    """Gives the passes that share a log one correction for their clock."""
    by_log: dict[Path, dict[int, FrameSource]] = defaultdict(dict)
    for index, one in enumerate(passes):
        with suppress(EdgecountError, OSError):  # its own scan will say why it does not open
            assert one.gps_log is not None
            by_log[one.gps_log][index] = one.open()
    found: dict[int, float | None] = {}
    for log, sources in by_log.items():
        try:
            found.update(zip(sources, clock_offsets_s(log, list(sources.values())), strict=True))
        except (EdgecountError, OSError):
            if is_one_log:  # otherwise that pass fails alone, and asks for --gps-offset
                raise
    if is_one_log and len(found) > 1:
        known = [offset_s for offset_s in found.values() if offset_s is not None]
        refuse_if(
            not known,
            "with one log for several videos that do not say when they began, give --gps-offset"
            " for each.",
        )
        # One with no clock then fails by itself, and is never taken to start with the log.
        found = {index: known[0] if one is None else one for index, one in found.items()}
    return [
        replace(one, settings=replace(one.settings, clock_offset_s=found.get(index)))
        for index, one in enumerate(passes)
    ]
