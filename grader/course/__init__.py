"""A course: its folders, declarations, data, cases under a seed, and the reference's outputs."""

# The seed of a student's own practice. It is no secret, so its hidden cases are the same for all.
PRACTICE_SEED = 0
