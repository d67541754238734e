"""Run an author's tests: through a proxy for the student's module, and under plain pytest."""
