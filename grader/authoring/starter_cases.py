"""Write the code of example cases for a new level that has no tests or inputs yet."""

import ast
from typing import NamedTuple

from grader.submission.regions_and_definitions import Outline


class _Signature(NamedTuple):
    """The name of a function, class or method, and the parameters that a call must give."""

    name: str
    parameters: list[str]


def example_cases(solution: Outline, title: str) -> list[str]:
    """Return the code of a case for each function or class with a region. Each input is `...`.

    A class gets a case for each public method. Top-level code gets a `program` or `script` case.
    """
    cases = []
    for node in ast.parse(solution.text).body:
        if isinstance(node, ast.FunctionDef) and solution.regions_of(node.name):
            function = _Signature(node.name, _required_parameters(node))
            cases.append(_call_case([function], title))
        elif isinstance(node, ast.ClassDef) and solution.regions_of(node.name):
            cases += _method_cases(node, title)

    if solution.regions_of(None) or not cases:
        if "input(" in solution.text or "stdin" in solution.text:
            cases.append(f'program("{title}", stdin=...)')
        else:
            cases.append(f'script("{title}", [...])')
    return cases


def _method_cases(class_node: ast.ClassDef, title: str) -> list[str]:
    """Return a case for each public method, which makes an object and calls the method on it."""
    parameters_by_method = {}
    for member in class_node.body:
        if isinstance(member, ast.FunctionDef):
            parameters_by_method[member.name] = _required_parameters(member)[1:]  # Without `self`.

    constructor = _Signature(class_node.name, parameters_by_method.get("__init__", []))
    cases = []
    for name, parameters in parameters_by_method.items():
        if not name.startswith("_"):
            cases.append(_call_case([constructor, _Signature(name, parameters)], title))
    return cases


def _required_parameters(function: ast.FunctionDef) -> list[str]:
    names = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    return names[: len(names) - len(function.args.defaults)]


def _call_case(chain: list[_Signature], title: str) -> str:
    """Return a `call` case for a chain of calls, such as `Stack(size).push(item)`."""
    calls = []
    all_parameters = []
    for name, parameters in chain:
        calls.append(f"{name}({', '.join(parameters)})")
        all_parameters += parameters

    code = ".".join(calls)
    inputs = ", ".join(f'"{parameter}": ...' for parameter in dict.fromkeys(all_parameters))
    return f'call("{chain[-1].name}, {title}", "{code}", {{{inputs}}})'
