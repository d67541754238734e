"""The engine is laid out as docs/architecture.md says."""

import ast
import re
from graphlib import TopologicalSorter
from pkgutil import resolve_name

from .corpus import ROOT

# A part may import those before it, and none after.
ORDER = """
    i18n errors digests text_decoding files logs values container_types compare tables submission
    runtime repair remote.student_process sandbox remote author course grading diagnosis pipeline
    api render gradebook lti store student jobs lms similarity term batch authoring server
    cli __init__ __main__
""".split()  # noqa: SIM905
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in ROOT.glob("grader/**/*.py")
}
TREES = {name: ast.parse(path.read_text("utf-8")) for name, path in PATHS.items()}


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield from [name] if name in PATHS else [node.module, f"{node.module}.__init__"]


def rank_of(module):
    """The position in ORDER of the innermost part that holds the module."""
    parts = [part for part in ORDER if f"{module}.".startswith(f"grader.{part}.")]
    return ORDER.index(max(parts, key=len))


def test_every_module_has_a_rank_and_imports_none_above_it():
    graph = {name: set(imported_by(tree)) & PATHS.keys() for name, tree in TREES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 50
    rank = {name: rank_of(name) for name in graph}
    assert [(a, b) for a in graph for b in graph[a] if rank[b] > rank[a]] == []


def test_the_engine_knows_nothing_of_regression():
    text = "".join(path.read_text("utf-8") for path in PATHS.values())
    assert "gradientDescent" not in text and "theta" not in text


def test_only_known_modules_import_what_windows_lacks():
    linux_only = {"resource", "termios", "fcntl", "pty", "landlockpy", "seccompy"}
    users = {name for name, tree in TREES.items() if linux_only.intersection(imported_by(tree))}
    assert users == {
        "grader.sandbox.child_confinement",
        "grader.sandbox.fork_server",
        "grader.sandbox.security_policy",
        "grader.server.connection_limits",  # It checks the system first.
    }


def test_only_the_store_has_sql():
    statement = re.compile(r"""["'](SELECT|INSERT|REPLACE|UPDATE|DELETE|CREATE|PRAGMA) """)
    users = {name for name, path in PATHS.items() if statement.search(path.read_text("utf-8"))}
    assert {name.split(".")[1] for name in users} == {"store"}


def test_every_name_that_a_cheating_answer_imports_exists():
    """Such an answer is a string in a test. After a rename it would fail, and prove nothing."""
    names = []
    for path in ROOT.glob("tests/*/test_*.py"):
        for module, name in re.findall(
            r"from (grader[\w.]+) import (\w+)", path.read_text("utf-8")
        ):
            names.append(resolve_name(f"{module}.{name}"))
    assert len(names) > 50
