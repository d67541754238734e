"""The pages for marking."""

from . import STAFF, TEACHER

ROWS = {
    "GET /teacher/marking": STAFF,
    "GET /teacher/marking/<level>": STAFF,
    "GET /teacher/marking/<level>/<part>": STAFF,
    "GET /teacher/marking/<level>/<part>/all": STAFF,
    "GET /teacher/marking/<level>/<part>/<answer>": STAFF,
    "POST /teacher/marking/<level>/<part>/<answer>": STAFF,
    "POST /teacher/marking/names": STAFF,
    "POST /teacher/marking/changes/<change_id>/undo": STAFF,
    "POST /teacher/marking/<level>/release": TEACHER,
}
