"""Show results and tasks in a terminal, in a browser, or to a CI system."""
