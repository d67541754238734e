"""The engine is laid out as docs/architecture.md says."""

import ast
from graphlib import TopologicalSorter

from .corpus import ROOT

# A part may import those before it, and none after.
ORDER = """
    i18n errors files values tables submission sandbox proctor author course grading render
    cluster student classroom authoring live web cli __init__ __main__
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


def test_every_module_has_a_rank_and_imports_none_above_it():
    graph = {name: set(imported_by(tree)) & PATHS.keys() for name, tree in TREES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 50
    rank = {name: ORDER.index(name.split(".")[1]) for name in graph}
    assert [(a, b) for a in graph for b in graph[a] if rank[b] > rank[a]] == []


def test_the_engine_knows_nothing_of_regression():
    text = "".join(path.read_text("utf-8") for path in PATHS.values())
    assert "gradientDescent" not in text and "theta" not in text
