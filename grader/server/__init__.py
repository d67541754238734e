"""`grader serve`: the web pages of a class, or of one student's workspace."""
