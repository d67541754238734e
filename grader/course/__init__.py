"""A course: its folders, declarations, data, cases under a seed, and the reference's outputs."""
