"""The blueprints of this package."""

# Each of these modules adds its routes to the one blueprint.
from grader.server.lti import (  # noqa: F401
    deep_link_routes,
    launch_routes,
    pages,
    registration_routes,
    teacher_routes,
)

LAUNCH_ROUTES = pages.routes
LMS_ROUTES = [teacher_routes.routes]
# The LMS's own pages post to these.
ENDPOINTS_FOR_OTHER_SITES = ("lti.login", "lti.launch")
