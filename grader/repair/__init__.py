"""Search, inside the sandbox, for a small change that makes a wrong answer pass."""
