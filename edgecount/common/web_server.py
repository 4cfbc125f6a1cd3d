"""An HTTP server that keeps answering when phones leave it without a word."""

from typing import Any

from flask import Flask
from waitress.server import TcpWSGIServer

from edgecount.common.errors import EdgecountError

_MOST_IDLE = 100
_MOST_CONNECTIONS = 400


class PageServer(TcpWSGIServer):
    """Phones that leave the hotspot never close their connections, so the oldest make room."""

    def handle_accept(self) -> None:
        """Takes a new connection, and closes the oldest idle one if there are too many."""
        channels: Any = self.active_channels.values()  # type: ignore[attr-defined]
        idle = [c for c in channels if not (c.requests or c.total_outbufs_len or c.will_close)]
        if len(idle) >= _MOST_IDLE:
            min(idle, key=lambda channel: channel.last_activity).will_close = True
        super().handle_accept()


def open_server(app: Flask, listen: str, port: int) -> PageServer:
    """Binds a server for the app to that address, without starting it."""
    try:
        return PageServer(
            app,
            host="127.0.0.1" if listen == "localhost" else listen,
            port=port,
            threads=8,
            connection_limit=_MOST_CONNECTIONS,
            max_request_body_size=10_000,
            channel_timeout=30,
        )
    except (OSError, ValueError) as error:
        raise EdgecountError(f"cannot listen on {listen}, port {port} ({error}).") from error
