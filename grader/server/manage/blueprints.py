"""The blueprints of this package."""

from flask import Blueprint

MANAGE_ROUTES: list[Blueprint] = []
