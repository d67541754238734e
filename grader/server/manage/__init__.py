"""The pages on which the teacher changes assignments, the roster and the course."""
