"""The browser's front end: each route parses, calls one function and shows its answer."""
