"""The tests' end of the proxy. No student's code runs in this process."""
