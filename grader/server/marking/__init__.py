"""The pages on which staff mark answers."""
