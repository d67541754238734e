"""The blueprints of this package."""

from grader.server.board import class_routes, waiting

BOARD_ROUTES = [class_routes.routes, waiting.routes]
