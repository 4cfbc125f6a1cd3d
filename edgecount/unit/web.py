"""The cab page and its endpoints. docs/unit.md lists them."""

import os
from collections.abc import Callable, Mapping

from flask import Flask, abort, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from edgecount.common.errors import EdgecountError
from edgecount.common.web_guard import guard
from edgecount.unit.presses import BusyError, Press, Presses
from edgecount.unit.service import Service

_LONGEST_ID = 64


def _press_in(form: Mapping[str, str]) -> Press | None:
    """The page names each press. A program need not."""
    if "press" not in form:
        return None
    try:
        return Press(form["press"][:_LONGEST_ID], form.get("session", ""), float(form["clock_s"]))
    except ValueError:
        abort(400, "clock_s is not a number.")


def create_app(service: Service, token: str | None) -> Flask:
    """Makes the page's app for the service. With a `token`, only those who know it get in."""
    app = Flask(__name__, static_folder="page")
    presses = Presses()
    guard(app, token)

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
        return service.status() | {"surveys": service.survey_folder.listing(), "presses": pressed}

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
        return {"surveys": service.survey_folder.described()}

    @app.get("/surveys/<name>")
    def download(name: str) -> ResponseReturnValue:
        path = next((path for path in service.survey_folder.surveys() if path.name == name), None)
        file = service.survey_folder.open_whole(path or abort(404))
        answer = send_file(file, "application/vnd.sqlite3", True, name)
        answer.content_length = os.fstat(file.fileno()).st_size
        return answer

    return app
