"""The blueprints of this package."""

from flask import Blueprint

MARKING_ROUTES: list[Blueprint] = []
