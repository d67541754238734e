"""The tables of the store. A `record` is one of `gradebook.records`, as JSON."""

from grader.store import exam_table, lti_table, outbox_table, rubric_table

_TABLES = [
    "class (record BLOB, revision INTEGER NOT NULL)",
    "assignment (id INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB)",
    """student (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, enrolment TEXT, person BLOB,
        revision INTEGER NOT NULL DEFAULT 0
    )""",
    # Someone as one assignment's downloads name them, and the students whose work theirs is.
    """submitter (
        id INTEGER PRIMARY KEY, assignment INTEGER, key TEXT, origin TEXT, record BLOB,
        UNIQUE (assignment, key)
    )""",
    """ownership (
        student INTEGER, submitter INTEGER, PRIMARY KEY (student, submitter)
    ) WITHOUT ROWID""",
    "doubt (student INTEGER, assignment INTEGER, record BLOB)",
    # Compressed. If there is a `base`, its content is the compressor's dictionary.
    "file (id INTEGER PRIMARY KEY, hash BLOB UNIQUE, base INTEGER, content BLOB)",
    # One from the server has a student. One from a download has a submitter.
    # One that its student has stopped is also withdrawn, and so is in no grade.
    """attempt (
        number INTEGER PRIMARY KEY, student INTEGER, submitter INTEGER, assignment INTEGER,
        level TEXT, file INTEGER, withdrawn INTEGER NOT NULL DEFAULT 0, record BLOB,
        stopped INTEGER NOT NULL DEFAULT 0
    )""",
    # What each download held when it was last graded, which tells new work from old.
    "holding (origin TEXT, attempt INTEGER, PRIMARY KEY (origin, attempt)) WITHOUT ROWID",
    # The manifest has the hash of each of the course's files, by path.
    "course_version (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, manifest BLOB)",
    # The digest covers all that can change a result. `sample` is the first result.
    "level_version (id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT UNIQUE, sample BLOB)",
    # Most of a class have the very same summary, so each is stored once.
    "summary (id INTEGER PRIMARY KEY, hash BLOB UNIQUE, record BLOB)",
    "result (file INTEGER, level_version INTEGER, summary INTEGER, content BLOB)",
    # A row is never deleted. `source` tells which line of adjustments.csv it stands for, if any.
    """override (
        id INTEGER PRIMARY KEY, student INTEGER, source TEXT, author TEXT, made_at TEXT,
        removed_at TEXT, record BLOB
    )""",
    # The levels that a student has ever passed on the server, so that the next one stays open.
    "passed (student INTEGER, level TEXT, PRIMARY KEY (student, level)) WITHOUT ROWID",
    """assistant (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, removed INTEGER NOT NULL DEFAULT 0
    )""",
    """change (
        id INTEGER PRIMARY KEY, made_at TEXT, kind TEXT, undone_by INTEGER NOT NULL DEFAULT 0,
        record BLOB, undo BLOB
    )""",
    "similar (level TEXT PRIMARY KEY, question TEXT, answer BLOB)",
    "written (path TEXT, digest TEXT, made_from TEXT, PRIMARY KEY (path, digest))",
]
_INDEXES = [
    "attempt_by_student ON attempt (student, assignment) WHERE student IS NOT NULL",
    "attempt_by_submitter ON attempt (submitter) WHERE submitter IS NOT NULL",
    "attempt_by_file ON attempt (file)",
    "ownership_by_submitter ON ownership (submitter)",
    "doubt_by_student ON doubt (student)",
    "override_by_student ON override (student)",
    # It has the summary too, so that working out a grade never reads a result's pages.
    "result_by_file ON result (file, level_version, summary)",
]

# Whoever keeps grades in memory compares revisions. The class's changes with anything that can
# affect several students, and a student's with their own attempts, results and overrides.
_RAISE_CLASS = "UPDATE class SET revision = revision + 1;"
_RAISE_STUDENTS = "UPDATE student SET revision = revision + 1 WHERE id IN ({});"
_OWNERS_OF_ATTEMPT = (
    "SELECT NEW.student UNION SELECT student FROM ownership WHERE submitter = NEW.submitter"
)
_OWNERS_OF_FILE = """
    SELECT student FROM attempt WHERE file = NEW.file
    UNION SELECT ownership.student FROM attempt JOIN ownership USING (submitter)
    WHERE file = NEW.file
"""
_CLASS_TABLES = ("assignment", "submitter", "ownership", "doubt")
# A trigger is named by its position, so a new one must come last.
_TRIGGERS = {
    **{
        f"{event} ON {table}": _RAISE_CLASS
        for table in _CLASS_TABLES
        for event in ("INSERT", "UPDATE", "DELETE")
    },
    "INSERT ON student": _RAISE_CLASS,
    "DELETE ON student": _RAISE_CLASS,
    "UPDATE OF key, enrolment, person ON student": _RAISE_CLASS,
    "UPDATE ON attempt WHEN NEW.stopped = OLD.stopped": _RAISE_CLASS,
    "INSERT ON attempt": _RAISE_STUDENTS.format(_OWNERS_OF_ATTEMPT),
    "INSERT ON result": _RAISE_STUDENTS.format(_OWNERS_OF_FILE),
    "INSERT ON override": _RAISE_STUDENTS.format("NEW.student"),
    "UPDATE ON override": _RAISE_STUDENTS.format("NEW.student"),
    "UPDATE OF stopped ON attempt": _RAISE_STUDENTS.format("NEW.student"),
    "INSERT ON assistant": _RAISE_CLASS,
    "UPDATE ON assistant": _RAISE_CLASS,
    "INSERT ON exam_session": _RAISE_STUDENTS.format("NEW.student"),
    "UPDATE ON exam_session": _RAISE_STUDENTS.format("NEW.student"),
    "DELETE ON exam_session": _RAISE_STUDENTS.format("OLD.student"),
}
# These raise the class's revision too. With them, a student's revision covers all of their rows.
_DOWNLOAD_TRIGGERS = {
    **{
        f"{event} ON {table}": students
        for table in ("ownership", "doubt")
        for event, students in [
            ("INSERT", "NEW.student"),
            ("UPDATE", "OLD.student, NEW.student"),
            ("DELETE", "OLD.student"),
        ]
    },
    "UPDATE ON submitter": "SELECT student FROM ownership WHERE submitter = OLD.id",
    "DELETE ON submitter": "SELECT student FROM ownership WHERE submitter = OLD.id",
    "UPDATE ON attempt": f"{_OWNERS_OF_ATTEMPT} UNION {_OWNERS_OF_ATTEMPT.replace('NEW', 'OLD')}",
}


def statements() -> list[str]:
    """Return the SQL that makes whichever tables, indexes and triggers are missing."""
    made = [f"CREATE TABLE IF NOT EXISTS {table}" for table in _TABLES]
    made += [f"CREATE INDEX IF NOT EXISTS {index}" for index in _INDEXES]
    made += exam_table.SCHEMA + rubric_table.SCHEMA + lti_table.SCHEMA + outbox_table.SCHEMA
    for number, (event, action) in enumerate(_TRIGGERS.items()):
        made.append(
            f"CREATE TRIGGER IF NOT EXISTS revise_{number} AFTER {event} BEGIN {action} END"
        )
    for number, (event, students) in enumerate(_DOWNLOAD_TRIGGERS.items()):
        made.append(
            f"CREATE TRIGGER IF NOT EXISTS revise_owner_{number} AFTER {event}"
            f" BEGIN {_RAISE_STUDENTS.format(students)} END"
        )
    return made
