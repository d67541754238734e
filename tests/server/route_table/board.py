"""The pages about the whole class."""

from . import STAFF

ROWS = {
    "GET /teacher/": STAFF,
    "GET /teacher/projector": STAFF,
    "GET /teacher/grades.<suffix>": STAFF,
    "GET /teacher/to_mark.csv": STAFF,
    "GET /teacher/similar/<stem>.html": STAFF,
}
