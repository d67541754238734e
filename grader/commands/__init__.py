"""What each command does. `grader.cli` imports one only when it is called."""
