"""Create a course, check it, and hand it out."""
