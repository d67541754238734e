"""Start, confine and limit the processes that run students' code.

In the grader, a `Sandbox` (launcher.py) keeps host processes ready, and a `Session` (session.py)
talks to one child of a host. A host is either a fork server (fork_server.py), which forks confined
children, or an unconfined process (unconfined_child.py), which is its own only child.

The constants below are what the grader and a fork server must agree on.
"""

# The exit status of a fork server that finds no way to confine its children.
CANNOT_CONFINE_STATUS = 3
# The error of a child that, once confined, cannot read Python's own files.
UNREADABLE_LIBRARIES = "the libraries are unreadable"
# Both requests make a fork server kill its child. It answers the second with the exit status.
END_REQUEST = b"end"
STATUS_REQUEST = b"status"
# The name of a confined child's working folder, inside its fork server's scratch folder.
WORK_DIR_NAME = "work"
