"""Ending well when the user, systemd or a closed terminal asks the program to end."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
_TERMINATIONS = [signal.SIGTERM, *filter(None, [_HANG_UP])]
_SIGNAL_STATUS = 128  # a shell reports a program that a signal ended as this plus its number


@contextmanager
def _handling(numbers: Iterable[int], handle: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread can take signals. A hang-up that nohup ignores stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, frame: handle(number))
        for number in numbers
        if is_main and not (number == _HANG_UP and signal.getsignal(number) == signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stopped_by_signals() -> Iterator[threading.Event]:
    """Gives an event that Ctrl-C and termination set, for work that is meant to end that way."""
    stop = threading.Event()

    def handle(number: int) -> None:
        threading.Thread(target=stop.set).start()  # the interrupted code may hold the event's lock

    with _handling([signal.SIGINT, *_TERMINATIONS], handle):
        yield stop


def unwinding_on_termination() -> AbstractContextManager[None]:
    """Makes termination raise `SystemExit`, so that what is finished is saved on the way out.

    It is not for work with long calls into a library, such as TensorRT's builds, which it would
    have to wait for.
    """

    def handle(number: int) -> None:
        raise SystemExit(_SIGNAL_STATUS + number)

    return _handling(_TERMINATIONS, handle)
