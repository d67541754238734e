from grader.author import Limits

MODULE = "circle"
LIMITS = Limits(cpu_seconds=30)
