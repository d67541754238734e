"""Load a course: its folders, declarations and data, its cases, and their expected outputs."""

# The seed of a student's own practice. It is no secret, so its hidden cases are the same for all.
PRACTICE_SEED = 0
