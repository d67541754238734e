"""Read a student's file as code: its text, its imports, its regions, and which level it answers."""
