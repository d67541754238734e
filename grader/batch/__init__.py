"""`grader batch`: import a download, grade it, and write the gradebook and the reports."""
