"""The code that runs in the student's process. It returns values, and never judges them."""
