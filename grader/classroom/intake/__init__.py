"""From an LMS download to whose each file is, and which level it answers."""
