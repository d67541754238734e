"""The tests' end of the connection. No student's code runs in this process."""
