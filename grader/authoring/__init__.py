"""Making, proving and handing out a course."""
