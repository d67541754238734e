"""A course, and answers to it, for the tests of the search for the faulty line in a class."""

import os

from grader.store.database import open_store

from .support import tiny_course, write

STUB = "def largest(xs):\n    # *** begin ***\n    pass\n    # *** end ***\n"
PUBLIC = """from grader.author import *

def cases(data):
    for xs in ([1, 2, 9], [7, 3], [4], [2, 8, 5, 1], [-3, -1, -2]):
        yield call(f"xs={xs}", f"largest({xs})")
"""
HIDDEN = """from grader.author import *

def cases(data, random):
    for number in range(4):
        yield call(f"draw {number}", f"largest({random.permutation(40)[:6].tolist()})")
"""
RIGHT = """def largest(xs):
    best = xs[0]
    for x in xs:
        if x > best:
            best = x
    return best
"""
# The level's own code runs in each worker. With these files, a test holds up or kills a search.
SWITCHES = """
import os, sys, time
if "worker_main" in sys.orig_argv[-1]:
    while not os.path.exists({kill!r}):
        if os.nice(0) == {niceness} or not os.path.exists({hold!r}):
            break
        time.sleep(0.05)
    else:
        os._exit(1)
"""
# Both need the same repair, on lines 4 and 5.
FLIPPED = RIGHT.replace("x > best", "x < best")
FLIPPED_TOO = "# Mine.\n" + FLIPPED.replace("best", "top")
# No small edit repairs line 4, and the solution has nothing like it. `RIGHT` has.
NEEDS_CLASSMATE = RIGHT.replace("x > best", "str(x).isdigit()")


def largest_course(folder):
    """One level, `largest(xs)`, with no described mistakes. Its solution has no loop."""
    switches = SWITCHES.format(
        kill=str(folder / "kill"), hold=str(folder / "hold"), niceness=os.nice(0)
    )
    files = {
        "levels/level1/level.py": PUBLIC + switches,
        "levels/level1/stub.py": STUB,
        "reference/level1/solution.py": STUB.replace("pass", "return max(xs)"),
        "reference/level1/hidden.py": HIDDEN,
    }
    return write(tiny_course(folder / "course"), files)


def stored(folder, *, public_only=False):
    """Each stored summary of the level, by the text of its answer."""
    with open_store(folder / "out", create=False) as store:
        version = store.assignments()[0].level_versions["level1"] * (-1 if public_only else 1)
        query = (
            "SELECT lower(hex(hash)) FROM result JOIN file ON file.id = result.file"
            " WHERE level_version = ?"
        )
        return {
            store.attempts.submission(files).main.text: store.results.summary(version, files)
            for (files,) in store.connection.execute(query, [version]).fetchall()
        }


def awaiting(folder, **which):
    """The answers whose search has not been done."""
    return {text for text, summary in stored(folder, **which).items() if summary.awaits_search}


def repair_of(summary):
    """The name of the repair that the search found."""
    return str(summary.after_search[0].repair)
