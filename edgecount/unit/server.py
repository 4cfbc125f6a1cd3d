"""The page's HTTP server."""

from typing import Any

from flask import Flask
from waitress.server import TcpWSGIServer

from edgecount.errors import EdgecountError

_MOST_IDLE = 100
_MOST_CONNECTIONS = 400


class PageServer(TcpWSGIServer):
    """Phones that leave the hotspot never close their connections, so the oldest make room."""

    def handle_accept(self) -> None:
        channels: Any = self.active_channels.values()  # type: ignore[attr-defined]
        idle = [c for c in channels if not (c.requests or c.total_outbufs_len or c.will_close)]
        if len(idle) >= _MOST_IDLE:
            min(idle, key=lambda channel: channel.last_activity).will_close = True
        super().handle_accept()


def open_server(app: Flask, listen: str, port: int) -> PageServer:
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
