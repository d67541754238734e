"""A course with a package that students write, and a level that uses an earlier one."""

from .support import write


def region(heading, body="pass", top=""):
    return f"{top}def {heading}:\n    # *** begin ***\n    {body}\n    # *** end ***\n"


INIT = "from .area import *\nfrom .tools import double\n"
STUBS = {
    "shapes/__init__.py": INIT,
    "shapes/area.py": region("quadruple(n)", top="from .tools import double\n\n"),
    "shapes/tools.py": region("double(n)"),
}
AREA = STUBS["shapes/area.py"].replace("pass", "return double(double(n))")
TOOLS = region("double(n)", "return 2 * n")
RIGHT = STUBS | {"shapes/area.py": AREA, "shapes/tools.py": TOOLS}
HALF = region("half(n)", "return n / 2")
QUARTER = region("quarter(n)", "return half(half(n))", top="from halves import half\n")


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def several_files_course(folder):
    """`one` has a question for a person, `two` uses `one`, and `pkg` is a package."""
    cases = "from grader.author import *\n{}\ndef cases(data):\n{}\n"
    files = {
        "data/numbers.txt": "1,2\n",
        "levels/one/level.py": cases.format(
            "MODULE = 'halves'\nQUESTIONS = [Question('Why', 3)]", "    yield call('a', 'half(3)')"
        ),
        "levels/one/stub.py": region("half(n)"),
        "reference/one/solution.py": HALF,
        "reference/one/before_each_cell.py": "SECRET = 1\n",
        "levels/two/level.py": cases.format(
            "MODULE = 'quarters'\nUSES = ['one']", "    yield call('a', 'quarter(8)')"
        ),
        "levels/two/stub.py": region("quarter(n)", top="from halves import half\n"),
        "reference/two/solution.py": QUARTER,
        "levels/pkg/level.py": cases.format("", "    yield call('a', 'quadruple(3)')"),
        **under("levels/pkg/stub", STUBS),
        **under("reference/pkg/solution", RIGHT),
        **{f"levels/{name}/task.md": f"# {name.title()}" for name in ("one", "two", "pkg")},
    }
    return write(folder, files)
