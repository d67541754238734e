"""The engine is laid out as docs/architecture.md says."""

import ast
from graphlib import TopologicalSorter

from .corpus import ROOT

# A part may import those before it, and none after.
ORDER = """
    i18n logs errors files values tables submission runtime remote.student_process sandbox remote
    author course grading diagnosis pipeline api render student gradebook store jobs lms similarity
    batch authoring server cli __init__ __main__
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
