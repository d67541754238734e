"""The student's end of the connection, which works on the student's objects for a test."""
