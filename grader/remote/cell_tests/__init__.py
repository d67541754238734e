"""Tests that run between the cells of a notebook, or as doctests, in the answer's own names."""
