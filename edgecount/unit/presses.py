"""Making a button's press safe to send again, over a link that loses and delays requests."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from edgecount.common.errors import EdgecountError

LATEST_S = 10.0
"""An older press is refused, so that after this long the page can say for sure that it was lost."""

_REMEMBERED = 20
_BUSY_S = 1.0


class Press(NamedTuple):
    """One press of a button, which may arrive several times."""

    id: str
    session: str
    """Which start of the service the page last heard from."""
    time_s: float
    """When it was made, by the unit's `time.monotonic`, which the page follows."""


class BusyError(Exception):
    """An earlier press is still at work. Waiting for it would tie up the server's threads."""


class Presses:
    """The last few presses, each with its outcome."""

    def __init__(self) -> None:
        self._session, self._lock = secrets.token_hex(4), threading.Lock()
        self._outcomes: deque[tuple[str, str | None]] = deque(maxlen=_REMEMBERED)

    def status(self) -> dict[str, Any]:
        """Gives what the page needs to learn each press's outcome.

        A press that is neither in `done` nor `busy` had not arrived by `clock_s`.
        """
        clock_s, busy = time.monotonic(), self._lock.locked()
        done = dict(self._outcomes.copy())
        return {
            "session": self._session,
            "clock_s": clock_s,
            "latest_s": LATEST_S,
            "busy": busy,
            "done": done,
        }

    def once(self, press: Press | None, act: Callable[[float], None]) -> None:
        """Calls `act` with the press's time. A repeat gets the first one's outcome."""
        if not self._lock.acquire(timeout=_BUSY_S if press else -1):
            raise BusyError
        try:
            if press is None:
                act(time.monotonic())
                return
            if press.id not in dict(self._outcomes):
                self._outcomes.append((press.id, self._refusal(press, act)))
            if refusal := dict(self._outcomes)[press.id]:
                raise EdgecountError(refusal)
        finally:
            self._lock.release()

    def _refusal(self, press: Press, act: Callable[[float], None]) -> str | None:
        now_s = time.monotonic()
        if press.session != self._session:
            return "The unit has restarted. Check the bar, and press again if need be."
        if not now_s - press.time_s <= LATEST_S:
            return "That press came too late to count. Press again."
        try:
            act(min(press.time_s, now_s))
        except (EdgecountError, OSError) as error:
            return str(error)
        return None
