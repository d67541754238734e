"""The blueprints of this package, and the students'."""

from flask import Blueprint

from grader.server import (
    assignment_routes,
    attempt_routes,
    history_routes,
    level_routes,
    run_routes,
)

EXAM_ROUTES: list[Blueprint] = []
STUDENT_ROUTES = [
    assignment_routes.routes,
    attempt_routes.routes,
    history_routes.routes,
    level_routes.routes,
    run_routes.routes,
]
