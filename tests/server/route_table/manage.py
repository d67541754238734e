"""The pages that change assignments, the roster and the course."""

ROWS = {}
