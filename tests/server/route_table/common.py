"""The routes that all pages share, and those about one person."""

from . import ANYONE, SIGNED_IN, STAFF, TEACHER

ROWS = {
    "GET /health": ANYONE,
    "GET /sign-in": ANYONE,
    "POST /sign-in": ANYONE,
    "POST /sign-out": ANYONE,
    "GET /signed-out": ANYONE,
    "POST /language": ANYONE,
    "GET /static/<name>.js": ANYONE,
    "GET /editor/<version>/vs/<name>": ANYONE,
    "GET /": SIGNED_IN,
    "GET /teacher": SIGNED_IN,
    "POST /api/page-closed": SIGNED_IN,
    "GET /api/session": SIGNED_IN,
    "GET /teacher/reports/<stem>.html": STAFF,
    "GET /teacher/reports/<stem>/<number>": STAFF,
    "GET /teacher/changes": STAFF,
    "POST /teacher/changes/<change_id>/undo": STAFF,
    "GET /teacher/assistants": TEACHER,
    "POST /teacher/assistants": TEACHER,
    "POST /teacher/assistants/<assistant_id>/code": TEACHER,
    "POST /teacher/assistants/<assistant_id>/remove": TEACHER,
    "GET /teacher/slips": TEACHER,
    "GET /teacher/sign-in.csv": TEACHER,
    "GET /teacher/new-code": TEACHER,
    "POST /teacher/students/<student_id>/code": TEACHER,
    "GET /teacher/students/<student_id>/overrides": TEACHER,
    "POST /teacher/students/<student_id>/overrides": TEACHER,
    "POST /teacher/students/<student_id>/overrides/<override_id>/remove": TEACHER,
}
