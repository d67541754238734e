"""Grading a class: an LMS download in, a gradebook and feedback out."""
