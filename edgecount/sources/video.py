"""A video file: what its container declares, and its frames as they are meant to be shown."""

import datetime
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.sources.frames import Gap

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".3gp"
})  # fmt: skip
DAMAGED = "the video is damaged"
"""The cause of a gap."""

# FFmpeg goes by a file's content, and would follow a playlist to other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,h264,hevc,flv,asf"
_FIRST_LENIENT_PYAV = 19  # before it, a tag that is not UTF-8 is an error unless told otherwise
_MICROSECONDS = 1e6
_USUAL_FPS = 25.0  # FFmpeg's own, for a stream that declares none
_LONGEST_LAST_FRAME_S = 1.0
_FRAMES_OF_SLACK = 1.5  # some containers do not say how long their last frame lasts
_CLOCK_RESTART_S = 1.0  # a smaller step back is a frame out of order


class CameraTime(NamedTuple):
    """When a recording began, by the camera's clock."""

    since_1970_s: float
    is_utc: bool
    """Most cameras write their local time as if it were UTC. Phones know better."""


def opencv_name(path: Path) -> str:
    """Gives the absolute path, which FFmpeg and OpenCV never take for an address or a pipeline."""
    name = str(path.absolute())
    if name.encode(errors="replace").decode() != name:  # it would crash OpenCV
        raise EdgecountError("the name is not valid text. Rename it.", path)
    return name


def open_container(path: Path) -> "InputContainer":
    """Opens a file that has a video stream."""
    import av

    path.open("rb").close()  # the system's own words for a file that cannot be read
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    is_strict = int(av.__version__.partition(".")[0]) < _FIRST_LENIENT_PYAV
    lenience: dict[str, Any] = {"metadata_errors": "replace"} if is_strict else {}
    try:
        container = av.open(opencv_name(path), "r", container_options=options, **lenience)
    except av.FFmpegError as error:
        raise EdgecountError(
            "cannot be opened as a video. An MP4 or MOV that was cut off has no"
            " index and cannot be read at all; record to MKV, which can.",
            path,
        ) from error
    if not container.streams.video or footage_stream(container).codec_context is None:
        container.close()
        raise EdgecountError("it has no video stream that can be decoded.", path)
    return container


def footage_stream(container: "InputContainer") -> "VideoStream":
    """Gives the video stream that a player would show, and not a cover picture."""
    best = container.streams.best("video")
    return next((one for one in container.streams.video if one is best), container.streams.video[0])


class Video:
    """A video file that has been found to open."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise EdgecountError(f"not a video ({' '.join(sorted(VIDEO_SUFFIXES))}).", path)
        self.path = path
        with open_container(path) as container:
            stream = footage_stream(container)
            self.fps = float(stream.average_rate or stream.guessed_rate or _USUAL_FPS)
            self.duration_s = _declared_duration_s(container, stream)
            whole_s = (container.duration or 0) / _MICROSECONDS
            self.length = stream.frames or int(whole_s * self.fps + 0.5) or None
            """In frames, as the file declares it. For some kinds that is its duration by `fps`."""
            self.began = _camera_time(container.metadata, self.duration_s)
            codec = stream.codec_context
            self.encoding = codec.name, codec.width, codec.height
        self.cut_off: str | None = None
        """After `frames`, how the file shows that it ends early."""
        self.gaps: list[Gap] = []
        """The times that damage has cost. Each is here before the frame that ends it is given."""

    def is_interlaced(self) -> bool:
        """Says whether its first frame is of two fields."""
        from edgecount.sources.video_decoder import VideoDecoder

        with open_container(self.path) as container:
            decoder = VideoDecoder(container, footage_stream(container), self.fps)
            with closing(decoder.whole_frames()) as decoded:
                return any(frame.interlaced_frame for frame, _ in islice(decoded, 1))

    def frames(self, by_fields: bool = False) -> Iterator[tuple[np.ndarray, float]]:
        """Gives each (H, W, 3) BGR frame that is whole, and its time in seconds.

        An interlaced frame is given as its first field, or with `by_fields` as each in turn.
        """
        from edgecount.sources.video_decoder import VideoDecoder
        from edgecount.sources.video_display import VideoDisplay

        self.gaps = []
        with open_container(self.path) as container:
            stream = footage_stream(container)
            decoder = VideoDecoder(container, stream, self.fps)
            display = VideoDisplay(stream, self.path)
            clock = _FrameClock(decoder.start_s, 1 / self.fps)
            with closing(decoder.whole_frames()) as decoded:
                for frame, follows_damage in decoded:
                    before_s = clock.time_s or 0.0
                    time_s = clock.advance(frame.time, follows_damage)
                    if follows_damage and time_s > before_s:
                        self.gaps.append(Gap(before_s, time_s, DAMAGED))
                    pictures = display.as_shown(frame)
                    yield next(pictures), time_s
                    for field in pictures if by_fields else ():
                        yield field, clock.second_field_s()
        if clock.time_s is None:
            raise EdgecountError("no frame of it can be decoded.", self.path)
        last_frame_s = max(min(clock.longest_step_s, _LONGEST_LAST_FRAME_S), 1 / self.fps)
        if self.duration_s is None:
            self.cut_off = f"its length was never written, and it ends at {clock.time_s:.1f} s"
        elif decoder.read_s + _FRAMES_OF_SLACK * last_frame_s < self.duration_s:
            self.cut_off = f"it ends at {clock.time_s:.1f} s of {self.duration_s:.1f} s"
        elif decoder.is_in_damage:
            end_s = max(self.duration_s, clock.time_s + 1 / self.fps)
            self.gaps.append(Gap(clock.time_s, end_s, DAMAGED))


class _FrameClock:
    """Turns timestamps into times from the video's start, which never stand still or go back."""

    def __init__(self, start_s: float, usual_step_s: float) -> None:
        self._start_s = start_s
        self._usual_step_s = usual_step_s
        self.time_s: float | None = None
        self.longest_step_s = 0.0

    def advance(self, stamp_s: float | None, follows_damage: bool) -> float:
        if self.time_s is None:
            self.time_s = 0.0 if stamp_s is None else max(stamp_s - self._start_s, 0.0)
            return self.time_s
        time_s = self.time_s + self._usual_step_s
        if stamp_s is not None:
            step_s = stamp_s - self._start_s - self.time_s
            if step_s > 0:
                time_s = stamp_s - self._start_s
            elif step_s < -_CLOCK_RESTART_S:  # as in transport streams that were joined
                self._start_s = stamp_s - time_s
        if not follows_damage:
            self.longest_step_s = max(self.longest_step_s, time_s - self.time_s)
        self.time_s = time_s
        return time_s

    def second_field_s(self) -> float:
        self.time_s = (self.time_s or 0.0) + self._usual_step_s / 2
        return self.time_s


def _declared_duration_s(container: "InputContainer", stream: "VideoStream") -> float | None:
    """Matroska declares only the time at which its longest stream ends."""
    tick_s = stream.time_base or 0
    if container.format.name == "avi":  # FFmpeg shortens its duration to what is left of the file
        return float(stream.frames * tick_s) or None
    if stream.duration and "matroska" not in container.format.name:
        return float(stream.duration * tick_s)
    if not container.duration:
        return None
    end_s, start_s = container.duration / _MICROSECONDS, float((stream.start_time or 0) * tick_s)
    return end_s - start_s if end_s > start_s else end_s


def _camera_time(tags: dict[str, str], duration_s: float | None) -> CameraTime | None:
    if zoned := _parsed_time_s(tags.get("com.apple.quicktime.creationdate", "")):
        return CameraTime(zoned, is_utc=True)
    if not (created_s := _parsed_time_s(tags.get("creation_time", ""))):
        return None
    if any(tag.startswith("com.android.") for tag in tags):  # it dates a file as it closes it
        return CameraTime(created_s - (duration_s or 0), is_utc=True)
    return CameraTime(created_s, is_utc=False)


def _parsed_time_s(text: str) -> float | None:
    for form in ("%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%dT%H:%M:%S%z"):
        try:
            return datetime.datetime.strptime(text, form).timestamp()
        except ValueError:
            continue
    return None
