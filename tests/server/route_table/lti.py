"""The routes that an LMS opens, and the teacher's page for it."""

from . import ANYONE, TEACHER

ROWS = {
    # A signature or a secret address guards these. See tests/lti.
    "GET /lti/keys": ANYONE,
    "GET /lti/login": ANYONE,
    "POST /lti/login": ANYONE,
    "GET /lti/launch": ANYONE,
    "POST /lti/launch": ANYONE,
    "GET /lti/enter/<ticket>": ANYONE,
    "POST /lti/enter/<ticket>": ANYONE,
    "GET /lti/choose": ANYONE,
    "POST /lti/choose": ANYONE,
    "GET /lti/register/<secret>": ANYONE,
    "GET /teacher/lms": TEACHER,
    "POST /teacher/lms": TEACHER,
    "POST /teacher/lms/<action>": TEACHER,
    "POST /teacher/lms/read": TEACHER,
    "POST /teacher/lms/send": TEACHER,
    "POST /teacher/lms/columns/<column_id>/forget": TEACHER,
    "POST /teacher/lms/people": TEACHER,
    "POST /teacher/lms/teachers": TEACHER,
}
