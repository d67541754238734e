"""The pages for marking."""

ROWS = {}
