"""When a live fix was true, by this machine's monotonic clock.

A fix arrives late, by tenths of a second at 4800 baud and by another amount each time. Its own UTC
says how far apart fixes are, and the one that came soonest says where they all lie.
"""

from collections import deque

_WINDOW_S = 30.0  # two crystals drift apart by a few milliseconds in this time
_LEAST_STEP_S = 0.001
_BITS_A_BYTE = 10
_QUIET_S, _QUIET_BYTES = 0.03, 5  # a USB adapter holds bytes back for up to 16 ms


class FixClock:
    """Lays one receiver's UTC on the monotonic clock."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()
        self._last_s = -float("inf")

    def moment_s(self, utc_s: float, sent_s: float) -> float:
        """Gives the fix's moment.

        `sent_s` is the earliest that the receiver is known to have had this fix.
        """
        if self._recent and utc_s < self._recent[-1][0]:  # as when it learns of leap seconds
            self._recent.clear()
        self._recent.append((utc_s, sent_s - utc_s))
        while self._recent[0][0] < utc_s - _WINDOW_S:
            self._recent.popleft()
        moment_s = utc_s + min(offset_s for _, offset_s in self._recent)
        self._last_s = max(moment_s, self._last_s + _LEAST_STEP_S)
        return self._last_s


class Bursts:
    """A receiver sends each moment's sentences in one burst, as soon as it has the fix."""

    def __init__(self, baud: int | None) -> None:
        self._byte_s = _BITS_A_BYTE / baud if baud else 0.0
        self._heard_s = -float("inf")
        self._began_s: float | None = None

    def heard(self, count: int, now_s: float) -> None:
        """Notes that `count` bytes have just come."""
        first_byte_s = now_s - count * self._byte_s
        if first_byte_s - self._heard_s > _QUIET_S + _QUIET_BYTES * self._byte_s:
            self._began_s = first_byte_s
        self._heard_s = now_s

    def sent_s(self, sentence_bytes: int) -> float:
        """Gives when the fix that has just come was sent.

        For a burst's first fix that is the burst's start, and on a line that is never quiet the
        sentence's own.
        """
        began_s, self._began_s = self._began_s, None
        return self._heard_s - sentence_bytes * self._byte_s if began_s is None else began_s
