"""Keeping other sites and strangers out of a page that is served from this machine."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

_COOKIE, _YEAR_S = "edgecount", 365 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    """Says whether only this machine can reach that host."""
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def guard(app: Flask, token: str | None) -> None:
    """Admits only this machine's browser, or with a `token` those who know it.

    The endpoint `health` and the static files, which hold `sign-in.html`, are open to all.
    """

    def is_token(given: str) -> bool:
        return token is not None and hmac.compare_digest(given.strip().encode(), token.encode())

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        # With no token, a site that points its own name at 127.0.0.1 would pass for this one.
        if token is None and not is_loopback(urlsplit(f"//{request.host}").hostname):
            abort(403, "Open this page as localhost.")
        if request.endpoint in ("health", "static", "sign_in"):
            return None
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token and not (is_token(request.cookies.get(_COOKIE, "")) or is_token(bearer)):
            return redirect("/sign-in") if request.path == "/" else abort(401, "Sign in again.")
        # Another site cannot send a header of its own without asking first, and is never allowed.
        if request.method == "POST" and not (
            request.headers.get("X-Edgecount") or is_token(bearer)
        ):
            abort(403, "A button needs the X-Edgecount header.")
        return None

    @app.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> ResponseReturnValue:
        if token and not is_token(request.form.get("token", "")):
            wrong = request.method == "POST"
            return (
                redirect("/sign-in#wrong", 303) if wrong else app.send_static_file("sign-in.html")
            )
        answer = redirect("/", 303)
        answer.set_cookie(_COOKIE, token or "", _YEAR_S, httponly=True, samesite="Strict")
        return answer

    @app.after_request
    def harden(answer: Response) -> Response:
        answer.headers.update(_HEADERS)
        return answer
