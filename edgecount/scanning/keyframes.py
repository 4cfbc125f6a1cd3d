"""A survey's keyframes as a pass, so that it can be counted again with another model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgecount.common.errors import EdgecountError, blaming
from edgecount.scanning.copies import Fingerprint, digest_of
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import Frame, FrameSource, frame_of
from edgecount.sources.mot import SequenceInfo
from edgecount.survey.keyframes import keyframe_pictures, read_keyframe_pass
from edgecount.survey.records import NO_OVERLAP, Piece


class KeyframeSource(FrameSource):
    """The keyframes of one pass of a survey, with the gaps and the track that it had."""

    has_pictures = True

    def __init__(self, path: Path, pass_id: int) -> None:
        self._path = path
        self._pass_id = pass_id
        self.stored = read_keyframe_pass(path, pass_id)
        super().__init__(
            f"{path}: {self.stored.source}", SequenceInfo(length=self.stored.keyframes)
        )
        self.problems = [f"its {note}" for note in self.stored.notes]
        self.gaps = [gap for gap in self.stored.gaps if gap.cause != NO_OVERLAP]

    def frames(self) -> Iterator[Frame]:
        """Gives each keyframe, at its time on the drive."""
        starts_s, before_s = np.array([gap.start_s for gap in self.gaps]), -np.inf
        for number, (time_s, bgr) in enumerate(keyframe_pictures(self._path, self._pass_id), 1):
            after_gap = bool(((before_s <= starts_s) & (starts_s < time_s)).any())
            yield frame_of(number, bgr, time_s)._replace(after_gap=after_gap)
            before_s = time_s

    def carried_over(self, asked: ScanSettings, is_mask_given: bool) -> ScanSettings:
        """Gives `asked` with the mount that the pass had, and its mask and zoom unless given."""
        is_given = {"mask": is_mask_given, "zoom": asked.zoom is not None}
        names = [name for name in is_given if not is_given[name]]
        with blaming(self._path):
            each_run = {
                asked.with_record({name: run[name] for name in names if name in run})
                for run in self.stored.settings
            }
        if len(each_run) > 1:
            raise EdgecountError(
                f"the mask or the zoom of {self.stored.source} was changed while it was recorded."
                " Give --mask, which may be none, or --zoom, for all of its keyframes.",
                self._path,
            )
        given_m = next(iter(self.stored.settings), {}).get("row_distance_m")
        return replace(each_run.pop(), mount=self.stored.mount, row_distance_m=given_m)

    def fingerprint(self) -> Fingerprint:
        """Gives what the pass is known by. It is fuller if its survey has been added to since."""
        stored = self.stored
        own = stored.drive_uuid, stored.source, stored.mount.side
        return Fingerprint(
            drive_key=f"keyframes of {stored.drive_uuid}",
            pass_name=stored.source,
            pieces=[
                Piece("keyframes", stored.keyframes, digest_of(*own)),
                Piece("marks", 0, digest_of(*own, repr(stored.log.marks))),
            ],
            drive_uuid=stored.drive_uuid,
            side=stored.mount.side,
        )
