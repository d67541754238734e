"""The student's end of the proxy, which works on their objects for a test."""
