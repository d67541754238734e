"""The engine is laid out as docs/architecture.md says."""

import ast
import re
from collections import Counter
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


def test_a_types_name_has_one_meaning():
    names = Counter()
    for node in (node for tree in TREES.values() for node in tree.body):
        match node:
            case ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                names.update(re.findall(r"^_?([A-Z][a-z]\w*)", name))
    # Released levels import grader.author's, and workspaces import grader.student.testing's.
    assert [name for name, count in names.items() if count > 1] == ["Cases"]


def test_the_path_of_one_grade_is_under_3000_lines():
    guide = (ROOT / "docs/architecture.md").read_text("utf-8")
    tour = guide.partition("## One grade")[2].partition("\n## ")[0]
    files = {ROOT / "grader" / name for name in re.findall(r"`([\w/]+\.py)`", tour)}
    assert len(files) > 15 and sum(len(f.read_text("utf-8").splitlines()) for f in files) < 3000


def test_the_engine_knows_nothing_of_regression():
    text = "".join(path.read_text("utf-8") for path in PATHS.values())
    assert "gradientDescent" not in text and "theta" not in text
