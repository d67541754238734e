"""The blueprints of this package."""

from grader.server.marking import answer_routes, overview_routes

MARKING_ROUTES = [overview_routes.routes, answer_routes.routes]
