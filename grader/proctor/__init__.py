"""Running an author's tests: on a proxy for the student's module, and under plain pytest."""
