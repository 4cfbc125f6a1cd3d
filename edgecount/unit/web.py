"""The cab page and its endpoints. docs/unit.md lists them."""

import hmac
import ipaddress
import os
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from edgecount.errors import EdgecountError
from edgecount.unit.presses import BusyError, Press, Presses
from edgecount.unit.service import Service

_COOKIE, _YEAR_S = "edgecount", 365 * 86400
_LONGEST_ID = 64
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def _guard(app: Flask, token: str | None) -> None:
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


def _press_in(form: Mapping[str, str]) -> Press | None:
    """The page names each press. A program need not."""
    if "press" not in form:
        return None
    try:
        return Press(form["press"][:_LONGEST_ID], form.get("session", ""), float(form["clock_s"]))
    except ValueError:
        abort(400, "clock_s is not a number.")


def create_app(service: Service, token: str | None) -> Flask:
    app = Flask(__name__, static_folder="page")
    presses = Presses()
    _guard(app, token)

    @app.errorhandler(OSError)
    @app.errorhandler(EdgecountError)
    @app.errorhandler(HTTPException)
    def refused(error: Exception) -> ResponseReturnValue:
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code or 500
        return {"error": str(error)}, 409

    @app.errorhandler(BusyError)
    def busy(error: BusyError) -> ResponseReturnValue:
        return {"error": "An earlier press is still at work. Send this one again."}, 503

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file("index.html")

    @app.get("/health")
    def health() -> ResponseReturnValue:
        ok = not (service.alarms() or service.warnings())
        return {"ok": ok}, 200 if ok else 503

    @app.get("/status")
    def status() -> ResponseReturnValue:
        pressed = presses.status()  # first, so that the rest shows all that these presses did
        return service.status() | {"surveys": service.shelf.listing(), "presses": pressed}

    @app.get("/picture/<int:camera>.jpg")
    def picture(camera: int) -> ResponseReturnValue:
        if camera >= len(service.viewfinders):
            abort(404)
        return Response(service.viewfinders[camera].jpeg(), mimetype="image/jpeg")

    @app.post("/<button>")
    def press(button: str) -> ResponseReturnValue:
        name, row = request.form.get("name", ""), request.form.get("row", "")
        actions: dict[str, Callable[[float], None]] = {
            "start": lambda time_s: service.set_recording(True),
            "stop": lambda time_s: service.set_recording(False),
            "next-row": lambda time_s: service.mark_row(name, time_s),
            "undo-row": lambda time_s: service.rows.undo(row),
            "rename-row": lambda time_s: service.rows.rename(row, name),
            "new-survey": lambda time_s: service.begin_survey(),
        }
        presses.once(_press_in(request.form), actions.get(button) or abort(404))
        return status()

    @app.get("/surveys")
    def surveys() -> ResponseReturnValue:
        return {"surveys": service.shelf.described()}

    @app.get("/surveys/<name>")
    def download(name: str) -> ResponseReturnValue:
        path = next((path for path in service.shelf.surveys() if path.name == name), None)
        file = service.shelf.open_whole(path or abort(404))
        answer = send_file(file, "application/vnd.sqlite3", True, name)
        answer.content_length = os.fstat(file.fileno()).st_size
        return answer

    return app
