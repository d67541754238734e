"""Exams, for the students who take them and the staff who watch."""
