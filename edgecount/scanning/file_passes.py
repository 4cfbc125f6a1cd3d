"""Which passes the user's files are, and the settings of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.scanning.gps_logs import log_beside
from edgecount.scanning.keyframes import KeyframeSource
from edgecount.scanning.rig import Rig, one_each
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import FrameSource
from edgecount.sources.mot import SequenceInfo
from edgecount.sources.recordings import PhotoSource, open_recording, recordings_in
from edgecount.survey.keyframes import pass_ids
from edgecount.survey.store import is_survey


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

    def open(self) -> FrameSource:
        """Opens its frames."""
        if self.survey_pass_id is not None:
            return KeyframeSource(self.path, self.survey_pass_id)
        if self.loose_photos:
            return PhotoSource(self.name, list(self.loose_photos), SequenceInfo())
        return open_recording(self.path, self.name)

    def absolute(self) -> "FilePass":
        """Gives the same pass for a process with another working folder."""
        return replace(
            self,
            path=self.path.absolute(),
            loose_photos=tuple(photo.absolute() for photo in self.loose_photos),
            gps_log=self.gps_log and self.gps_log.absolute(),
        )


def passes_in(paths: list[Path]) -> list[FilePass]:
    """Gives the passes that these videos, folders, photos and surveys hold."""
    passes = []
    for path, loose_photos in recordings_in(paths):
        if not is_survey(path):
            passes.append(FilePass(path, str(path), loose_photos=loose_photos))
        elif ids := pass_ids(path):
            passes += [FilePass(path, str(path), survey_pass_id=pass_id) for pass_id in ids]
        else:
            raise EdgecountError("it has no frames.", path)
    return passes


def with_settings(
    passes: list[FilePass],
    shared: ScanSettings,
    rig: Rig,
    gps: str | None,
    gps_offsets_s: Sequence[float],
) -> list[FilePass]:
    """Gives each pass the `shared` settings, with its own part of the rig and of the GPS log."""
    refuse_if(
        gps and len(passes) > 1 and Path(gps).suffix and len(gps_offsets_s) < len(passes),
        "with one log for several videos, give --gps-offset for each.",
    )
    each_settings = rig.settings(shared, len(passes), needs_side=bool(gps))
    offsets_s = one_each("gps-offset", gps_offsets_s, len(passes), None)
    planned = []
    for one, settings, offset_s in zip(passes, each_settings, offsets_s, strict=True):
        if one.survey_pass_id is not None:
            keyframes = KeyframeSource(one.path, one.survey_pass_id)
            asked, settings = settings, keyframes.carried_over(settings, bool(rig.mask))
            refuse_if(
                gps or (rig.has_mount and asked.mount != settings.mount),
                f"{one.path} keeps its own track and mounting. Leave out --gps, --side, --ahead,"
                " --aside and --distance.",
            )
        settings = replace(settings, gps_offset_s=offset_s)
        gps_log = log_beside(one.path, gps) if gps else None
        planned.append(replace(one, settings=settings, gps_log=gps_log))
    return planned
