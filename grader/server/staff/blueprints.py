"""The blueprints of this package."""

from grader.server.staff import (
    assistant_routes,
    change_routes,
    code_routes,
    override_routes,
    report_routes,
)

COMMON_ROUTES = [
    assistant_routes.routes,
    change_routes.routes,
    code_routes.routes,
    override_routes.routes,
    report_routes.routes,
]
