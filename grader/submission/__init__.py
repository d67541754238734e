"""A student's file as code: reading it, its regions, and which level it answers."""
