"""A result, for the terminal, a browser or CI."""
