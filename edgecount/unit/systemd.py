"""Telling systemd that the service is up, and still alive."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Sends systemd a message of its notification protocol, if it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(message.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", 1))


def is_watching() -> bool:
    """Says whether systemd started this process, and so nobody is reading its errors."""
    return "NOTIFY_SOCKET" in os.environ
