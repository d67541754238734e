"""Run tests under plain pytest in the student's own process, as a second opinion."""
