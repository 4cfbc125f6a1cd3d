"""A decoded frame as a player shows it: progressive, with square pixels, upright, and in SDR."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import av.filter
import cv2
import numpy as np
from av.filter.context import FilterContext
from av.sidedata.sidedata import Type as SideData
from av.video.stream import VideoStream

from edgecount.common.errors import EdgecountError
from edgecount.sources.hdr import HDR_TRANSFERS, tone_map_cube

_WIDEST_PIXEL = 4  # no format's are over 3 to 1


class VideoDisplay:
    """Shows the frames of one stream."""

    def __init__(self, stream: VideoStream, path: Path) -> None:
        self._stream = stream
        self._path = path
        self._graphs: dict[tuple[object, ...], av.filter.Graph] = {}
        self._turn: np.ndarray | None = None

    def as_shown(self, frame: av.VideoFrame) -> Iterator[np.ndarray]:
        """Gives the frame as (H, W, 3) uint8 BGR, or if it is interlaced, each field in turn."""
        if self._turn is None:
            self._turn = _display_matrix(frame)
        size_wh = self._shown_width(frame), frame.height
        try:
            for picture in self._fields(frame) if frame.interlaced_frame else [frame]:
                kind = (*size_wh, *self._source_options(picture).values())
                if kind not in self._graphs:
                    self._graphs[kind] = self._graph_for(picture, size_wh)
                self._graphs[kind].vpush(picture)
                bgr = self._graphs[kind].vpull().to_ndarray()
                yield _turned(np.ascontiguousarray(bgr), self._turn)
        except av.FFmpegError as error:
            raise EdgecountError(
                f"its {frame.format.name} pictures cannot be shown ({error.strerror}).", self._path
            ) from error

    def _source_options(self, frame: av.VideoFrame) -> dict[str, str]:
        return {
            "video_size": f"{frame.width}x{frame.height}",
            "pix_fmt": frame.format.name,
            "time_base": str(self._stream.time_base),
            "colorspace": str(int(frame.colorspace)),
            "range": str(int(frame.color_range)),
        }

    def _fields(self, frame: av.VideoFrame) -> list[av.VideoFrame]:
        """All of the picture moves, so a deinterlacer could take nothing from the other field.

        The filter holds the second field until its input ends, so each frame has its own.
        """
        graph = av.filter.Graph()
        source = graph.add("buffer", **self._source_options(frame))
        graph.link_nodes(source, graph.add("separatefields"), graph.add("buffersink")).configure()
        graph.vpush(frame)
        graph.vpush(None)
        return [graph.vpull(), graph.vpull()]

    def _graph_for(self, frame: av.VideoFrame, size_wh: tuple[int, int]) -> av.filter.Graph:
        """FFmpeg's `scale` takes the colour matrix and the range from the frame."""
        graph = av.filter.Graph()
        nodes = [
            graph.add("buffer", **self._source_options(frame)),
            graph.add("scale", w=str(size_wh[0]), h=str(size_wh[1])),
        ]
        if (transfer := self._stream.codec_context.color_trc) in HDR_TRANSFERS:
            nodes += [graph.add("format", "gbrp10le"), self._tone_map(graph, transfer)]
        nodes += [graph.add("format", "bgr24"), graph.add("buffersink")]
        graph.link_nodes(*nodes).configure()
        return graph

    def _shown_width(self, frame: av.VideoFrame) -> int:
        shape = float(self._stream.sample_aspect_ratio or 1)
        if not 1 / _WIDEST_PIXEL <= shape <= _WIDEST_PIXEL:
            raise EdgecountError(
                f"it declares pixels {shape:.3g} times as wide as high, as no camera's are.",
                self._path,
            )
        return round(frame.width * shape)

    def _tone_map(self, graph: av.filter.Graph, transfer: int) -> FilterContext:
        with tempfile.TemporaryDirectory() as folder:  # the filter takes only a file, and at once
            cube = Path(folder, "sdr.cube")
            cube.write_text(tone_map_cube(transfer, self._stream.codec_context.color_primaries))
            return graph.add("lut3d", file=str(cube))


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """Gives the 2x2 matrix by which a stored point (x, y), as a row, is multiplied to be shown."""
    stored = frame.side_data.get(SideData.DISPLAYMATRIX)
    if stored is None:
        return np.eye(2)
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _turned(bgr: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies the nearest quarter turn, with any mirroring."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        bgr, matrix = cv2.transpose(bgr), matrix[::-1]
    flips_x, flips_y = matrix.diagonal() < 0
    if flips_x or flips_y:
        bgr = cv2.flip(bgr, -1 if flips_x and flips_y else int(flips_x))
    return bgr
