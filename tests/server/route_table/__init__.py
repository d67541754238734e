"""Who may use each route. Every route must have a row in one of these modules."""

ANYONE = ("stranger", "student", "assistant", "teacher")
SIGNED_IN = ("student", "assistant", "teacher")
STUDENT = ("student",)
STAFF = ("assistant", "teacher")
TEACHER = ("teacher",)
