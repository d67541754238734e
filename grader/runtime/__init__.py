"""The code that runs in the student's process. It returns values, never verdicts."""
