"""A student's workspace, and the loop of reading, editing and grading in it."""
