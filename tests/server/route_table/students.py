"""The students' routes, and those for exams."""

from . import STUDENT

ROWS = {
    "GET /feedback": STUDENT,
    "GET /assignments": STUDENT,
    "GET /assignments/<assignment_id>": STUDENT,
    "GET /levels/<name>": STUDENT,
    "GET /levels/<name>/download.<suffix>": STUDENT,
    "GET /api/attempts/<number>": STUDENT,
    "GET /api/attempts/<number>/code": STUDENT,
    "GET /api/runs/<run_id>": STUDENT,
    "POST /api/stop": STUDENT,
    "POST /api/levels/<name>/attempts": STUDENT,
    "POST /api/levels/<name>/history": STUDENT,
    "POST /api/levels/<name>/versions": STUDENT,
    "POST /api/levels/<name>/typeset": STUDENT,
    "POST /api/levels/<name>/hints": STUDENT,
    "POST /api/levels/<name>/upload": STUDENT,
    "POST /api/levels/<name>/runs": STUDENT,
    "GET /api/levels/<name>/versions/<number>": STUDENT,
    "GET /api/levels/<name>/progress": STUDENT,
    "GET /api/levels/<name>/stub": STUDENT,
    "GET /api/levels/<name>/draft": STUDENT,
    "PUT /api/levels/<name>/draft": STUDENT,
}
