"""Imports run one way, as docs/architecture.md draws them."""

import ast
from graphlib import TopologicalSorter

from .corpus import ROOT

# A part may import those before it, and none after.
ORDER = ["child", "sandbox", "diagnosis", "render", "student", "classroom", "authoring", "commands"]


def imports():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in ROOT.glob("grader/**/*.py")
        if path.stem != "__init__"
    }
    graph = {}
    for name, path in paths.items():
        tree = ast.parse(path.read_text("utf-8"))
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        named = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names}
        graph[name] = (named | {node.module for node in nodes}) & paths.keys()
    return graph


def test_no_cycle_and_no_import_against_the_flow():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 50
    rank = {name: ORDER.index(name.split(".")[1]) for name in graph if name.count(".") == 2}
    backward = [(a, b) for a in rank for b in graph[a] if rank.get(b, 0) > rank[a]]
    assert backward == []


def test_the_engine_knows_nothing_of_regression():
    text = "".join(path.read_text("utf-8") for path in ROOT.glob("grader/**/*.py"))
    assert "gradientDescent" not in text and "theta" not in text
