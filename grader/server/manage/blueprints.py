"""The blueprints of this package."""

from grader.server.manage import (
    assignment_routes,
    course_routes,
    export_routes,
    preview_routes,
    roster_routes,
    upload_routes,
)

MANAGE_ROUTES = [
    assignment_routes.routes,
    course_routes.routes,
    export_routes.routes,
    preview_routes.routes,
    roster_routes.routes,
    upload_routes.routes,
]
