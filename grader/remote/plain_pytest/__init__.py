"""Plain pytest in the student's own process: the second opinion on a test."""
