"""Decoding a video stream, without the frames that damage has spoilt.

FFmpeg reads on past damage, and paints what is missing from the frames before. A jump in time is no
sign of that, since a variable rate has them too. The signs are a packet or a frame that is flagged
as corrupt, a packet that cannot be decoded, and bytes of a Matroska file that were passed over.
"""

import heapq
from collections.abc import Generator, Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.video.stream import VideoStream

_MOST_BYTES_BETWEEN_BLOCKS = 200  # in Matroska: a cluster's and a block's headers, twice over
_LONGEST_SOUND_DELAY_S = 0.2  # an encoder's, which is in a declared duration but not in timestamps
_MISSED_FRAME_STEPS = 1.5


class VideoDecoder:
    """Reads a container once, from its start."""

    def __init__(self, container: InputContainer, stream: VideoStream, fps: float) -> None:
        stream.codec_context.thread_type = "AUTO"
        self._container = container
        self._stream = stream
        self._step_s = 1 / fps
        self._is_matroska = "matroska" in container.format.name
        self._read_to_byte: int | None = None
        self._is_avi = container.format.name == "avi"
        self._avi_delay: int | None = None
        self._awaited: list[int] = []
        """A heap of the timestamps of packets whose frames have not yet come."""
        self._failed_by: int | None = None
        """The latest of those, as it was when the decoder last failed."""
        self._frame_s = 0.0
        self._step_to_frame_s = 0.0
        self.start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        """The timestamp of the first frame that is shown."""
        self.read_s = 0.0
        """How much of the container's declared duration has been read, whole or not."""
        self.is_in_damage = False
        """Whether there has been damage since the last frame that was given."""

    def whole_frames(self) -> Generator[tuple[av.VideoFrame, bool], None, None]:
        """Gives each frame, and whether some were lost before it.

        Damage spoils all the frames up to the next key frame.
        """
        for frame in self._frames():
            if frame is None or frame.is_corrupt:
                self.is_in_damage = True
            elif frame.key_frame or not self.is_in_damage:
                follows_damage, self.is_in_damage = self.is_in_damage, False
                yield frame, follows_damage

    def _frames(self) -> Iterator[av.VideoFrame | None]:
        """None stands for damage, here and in what this calls."""
        for packet in self._packets():
            if packet is not None:
                yield from self._decoded(packet)
                continue
            # The last that the decoder holds may lie beyond frames that were lost.
            for frame in self._decoded(None):
                if frame is None or self._step_to_frame_s > _MISSED_FRAME_STEPS * self._step_s:
                    break
                yield frame
            self._stream.codec_context.flush_buffers()
            self._awaited.clear()
            yield None
        yield from self._decoded(None)
        if self._awaited and self._failed_by is not None:
            yield None

    def _decoded(self, packet: av.Packet | None) -> Iterator[av.VideoFrame | None]:
        """With no packet, gives the frames that the decoder still holds.

        Threads and reordering part an error from its frame. So after one, the damage is put where
        a packet's frame fails to come.
        """
        if packet is not None and packet.pts is not None and not packet.is_discard:
            heapq.heappush(self._awaited, packet.pts)
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            if self._is_avi or not self._awaited:
                yield None
            else:
                self._failed_by = max(self._awaited)
            return
        for frame in frames:
            self._stamp(frame)
            if self._follows_failed_frame(frame):
                yield None
            yield frame

    def _stamp(self, frame: av.VideoFrame) -> None:
        frame.time_base = self._stream.time_base  # which only a packet would give it
        if self._is_avi:  # it has only the order of decoding, which runs a few frames ahead
            self._avi_delay = frame.dts if self._avi_delay is None else self._avi_delay
            frame.pts = None if frame.dts is None else frame.dts - (self._avi_delay or 0)
        if frame.pts is not None:
            self._step_to_frame_s = frame.time - self._frame_s
            self._frame_s = frame.time

    def _follows_failed_frame(self, frame: av.VideoFrame) -> bool:
        if frame.pts is None:
            return False
        is_any_missing = False
        while self._awaited and self._awaited[0] <= frame.pts:
            is_any_missing |= heapq.heappop(self._awaited) < frame.pts
        has_failed = self._failed_by is not None
        if self._failed_by is not None and frame.pts > self._failed_by:
            self._failed_by = None
        return is_any_missing and has_failed

    def _packets(self) -> Iterator[av.Packet | None]:
        """Each is held until the next is read, since damage mostly begins inside a packet."""
        held, passed_over, latest_s = None, False, 0.0
        try:
            for packet in self._demuxed():
                if not packet.size:
                    continue
                is_footage = packet.stream.index == self._stream.index
                time_s = self._note_time(packet, is_footage)
                passed_over |= self._follows_unread_bytes(packet)
                if not is_footage:
                    continue
                if passed_over and time_s - latest_s > _MISSED_FRAME_STEPS * self._step_s:
                    yield None
                elif held is not None:
                    yield held
                held, passed_over, latest_s = packet, False, max(latest_s, time_s)
                if packet.is_corrupt:
                    held = None
                    yield None
        except av.FFmpegError:
            yield None
        else:
            if held is not None:
                yield held

    def _demuxed(self) -> Iterator[av.Packet]:
        # At the end of a transport stream in which a new stream has appeared, PyAV loses its place.
        with suppress(IndexError):
            yield from self._container.demux()

    def _note_time(self, packet: av.Packet, is_footage: bool) -> float:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return self.read_s
        time_s = float(stamp * packet.time_base) - self.start_s
        end_s = time_s + float((packet.duration or 0) * packet.time_base)
        if is_footage:
            self.read_s = max(self.read_s, end_s)
        elif self._is_matroska:
            self.read_s = max(self.read_s, end_s + _LONGEST_SOUND_DELAY_S)
        return time_s

    def _follows_unread_bytes(self, packet: av.Packet) -> bool:
        if not self._is_matroska or packet.pos is None:
            return False
        read_to = packet.pos if self._read_to_byte is None else self._read_to_byte
        self._read_to_byte = max(read_to, packet.pos) + packet.size  # laced ones share a position
        return packet.pos - read_to > _MOST_BYTES_BETWEEN_BLOCKS
