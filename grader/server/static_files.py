"""Serve the pages' scripts and the editor's files."""

import gzip
import mimetypes
from functools import cache
from pathlib import Path

import rocher
from flask import Response, abort, request
from werkzeug.security import safe_join

from grader.course.folders import bundled_folder

# These are not left to `mimetypes`, because Windows' registry may call a script plain text.
_MIME_TYPES = {".js": "text/javascript", ".css": "text/css"}
_CACHE_FOR_A_YEAR = "max-age=31536000, immutable"


def script(name: str) -> Response:
    """Return one of the grader's own scripts."""
    folder = bundled_folder("templates")
    if name != "index":
        folder = folder / "web"
    return _file_response(safe_join(str(folder), f"{name}.js"), cache_control="no-cache")


def editor_file(name: str) -> Response:
    """Return one of the code editor's files."""
    return _file_response(safe_join(rocher.path(), name), cache_control=_CACHE_FOR_A_YEAR)


def _file_response(path: str | None, cache_control: str) -> Response:
    """Return a file, compressed if the browser accepts that. `path` is None if it was unsafe."""
    if not path or not Path(path).is_file():
        abort(404)

    mime_type = _MIME_TYPES.get(Path(path).suffix) or mimetypes.guess_type(path)[0]
    response = Response(mimetype=mime_type, headers={"Cache-Control": cache_control})
    if request.accept_encodings["gzip"]:
        response.content_encoding = "gzip"
        response.data = _compressed_content(Path(path).resolve())
    else:
        response.data = _content(Path(path).resolve())
    return response


@cache
def _content(path: Path) -> bytes:
    """Return a static file's bytes. They are kept, so that slow clients all share one copy."""
    return path.read_bytes()


@cache
def _compressed_content(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), compresslevel=4)
