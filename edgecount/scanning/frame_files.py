"""Files that follow a scan frame by frame: MOT tracks, and the marked video."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgecount.common import drawing
from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.files import replacing
from edgecount.common.output_paths import check_table_path
from edgecount.scanning.result import Step
from edgecount.sources.folders import is_marked
from edgecount.sources.video import opencv_name
from edgecount.tracking.interface import Fruit

_VIDEO_CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
_WIDEST_VIDEO_PX = 1920
_PHOTOS_A_SECOND = 2.0
_GREY = (200, 200, 200)

WriteStep = Callable[[Step], None]


@dataclass(frozen=True)
class FrameFiles:
    """Where `--mot` and `--video` go."""

    mot: Path | None = None
    video: Path | None = None

    def __post_init__(self) -> None:
        check_table_path(self.mot)
        refuse_if(
            self.video and self.video.suffix.lower() not in _VIDEO_CODECS,
            f"--video must end in {' or '.join(_VIDEO_CODECS)}.",
        )
        if self.video and self.video.exists() and not is_marked(self.video):
            raise EdgecountError("it exists, and may be a recording. Give a new name.", self.video)

    def refuse_a_part(self) -> None:
        """Raises if there are files to write, for a pass whose frames will not all be counted."""
        if self.mot or self.video:
            raise EdgecountError(
                "the survey has some of it already, so --mot and --video would miss that part."
                " Leave them out, or give a new --out."
            )

    @contextmanager
    def writing(self, counted: list[Fruit], fps: float | None) -> Iterator[WriteStep]:
        """Gives a function that adds a step. `counted` must be complete when the block ends."""
        with ExitStack() as files:
            writers = []
            if self.mot:
                writers.append(files.enter_context(_mot_tracks(self.mot, counted)))
            if self.video:
                writers.append(files.enter_context(_marked_video(self.video, fps)))

            def write_step(step: Step) -> None:
                for write in writers:
                    write(step)

            yield write_step


@contextmanager
def _mot_tracks(path: Path, counted: list[Fruit]) -> Iterator[WriteStep]:
    """Only the fruit that is in `counted` when the block ends, so that it agrees with the total."""
    with (
        replacing(path) as partial,
        partial.open("w") as file,
        tempfile.TemporaryFile("w+") as spool,
    ):

        def record(step: Step) -> None:
            rows = zip(
                step.identities, step.found.boxes_or_squares(), step.found.scores, strict=True
            )
            spool.writelines(
                f"{step.frame.number},{track},{x0:.1f},{y0:.1f},{x1 - x0:.1f},{y1 - y0:.1f},"
                f"{score:.3f},-1,-1,-1\n"
                for track, (x0, y0, x1, y1), score in rows
            )

        yield record
        spool.seek(0)
        tracks = {str(fruit.track) for fruit in counted}
        file.writelines(line for line in spool if line.split(",", 2)[1] in tracks)


def _marked_frame(step: Step) -> np.ndarray:
    if step.frame.bgr is None:
        raise EdgecountError("it has no pictures to make a video of.")
    scale = min(1.0, _WIDEST_VIDEO_PX / max(step.frame.size_wh))
    picture = cv2.resize(step.frame.bgr, None, fx=scale, fy=scale)
    boxes = scale * step.found.boxes_or_squares()
    counted = np.isin(step.identities, step.tracker.counted_tracks())
    drawing.draw_boxes(picture, boxes[~counted], _GREY)
    for track, box in zip(step.identities[counted].tolist(), boxes[counted], strict=True):
        drawing.draw_identity(picture, box, track)
    drawing.draw_caption(picture, f"{step.tracker.count} so far")
    return picture


@contextmanager
def _marked_video(path: Path, fps: float | None) -> Iterator[WriteStep]:
    writer = cv2.VideoWriter()
    codec = cv2.VideoWriter.fourcc(*_VIDEO_CODECS[path.suffix.lower()])
    rate = round(fps, 2) if fps and 0.1 <= fps <= 240 else _PHOTOS_A_SECOND
    written = 0
    with replacing(path) as partial:

        def record(step: Step) -> None:
            nonlocal written
            picture = _marked_frame(step)
            size_wh = picture.shape[1], picture.shape[0]
            if not (
                writer.isOpened()
                or writer.open(opencv_name(partial), cv2.CAP_FFMPEG, codec, rate, size_wh)
            ):
                raise EdgecountError("it cannot be written.", path)
            writer.write(picture)
            written += 1

        try:
            yield record
        finally:
            writer.release()
        if written and _frames_in(partial) < written:  # OpenCV's writer reports no errors
            raise EdgecountError("it could not be written whole. Is the disk full?", path)


def _frames_in(path: Path) -> int:
    capture, count = cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG), 0
    capture.set(cv2.CAP_PROP_FORMAT, -1)  # packets, not decoded
    while capture.grab():
        count += 1
    capture.release()
    return count
