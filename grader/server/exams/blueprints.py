"""The blueprints of this package, and those of the students' pages."""

from grader.server import (
    assignment_routes,
    attempt_routes,
    history_routes,
    level_routes,
    run_routes,
)
from grader.server.exams import preview_routes, sitting_routes, watch_routes

EXAM_ROUTES = [preview_routes.routes, watch_routes.routes]
STUDENT_ROUTES = [
    assignment_routes.routes,
    attempt_routes.routes,
    history_routes.routes,
    level_routes.routes,
    run_routes.routes,
    sitting_routes.routes,
]
