"""Say why an answer is wrong."""
