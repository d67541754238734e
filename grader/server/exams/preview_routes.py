"""Let the staff use a level's page as a student does. The students' own routes answer."""

import threading
from typing import cast

from flask import Blueprint, abort, current_app, g, request
from flask.typing import ResponseReturnValue

from grader.server import attempt_routes, history_routes, level_routes, run_routes
from grader.server.exams.preview_site import preview_site
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site

routes = Blueprint("preview", __name__)

_PREVIEWED = [one.routes.name for one in (attempt_routes, history_routes, level_routes, run_routes)]
_site_lock = threading.Lock()


@routes.get("/preview/<name>")
@open_to(*STAFF)
def level_page(name: str) -> ResponseReturnValue:
    """Show the students' page of a level."""
    _enter_preview()
    return level_routes.level_page(name)


@routes.get("/preview/<name>/download.<any(py, ipynb, zip):suffix>")
@open_to(*STAFF)
def download(name: str, suffix: str) -> ResponseReturnValue:
    """Return what was typed in the preview, as a file."""
    _enter_preview()
    return level_routes.download(name, suffix)


@routes.route("/api/preview/<path:address>", methods=["GET", "POST", "PUT"])
@open_to(*STAFF)
def api(address: str) -> ResponseReturnValue:
    """Answer as `/api/ADDRESS` answers a student."""
    endpoint, arguments = current_app.url_map.bind("").match(f"/api/{address}", request.method)
    if endpoint.partition(".")[0] not in _PREVIEWED:
        abort(404)
    _enter_preview()
    return cast(ResponseReturnValue, current_app.view_functions[endpoint](**arguments))


def _enter_preview() -> None:
    """Make the rest of this request use the preview's site, which is made on first use."""
    with _site_lock:
        if "preview" not in current_app.extensions:
            current_app.extensions["preview"] = preview_site(current_site())
    g.site = current_app.extensions["preview"]
    g.site.term.refresh()
    g.term = g.site.term.state
    g.levels_path = "/teacher/preview"
