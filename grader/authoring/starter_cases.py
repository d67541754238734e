"""Write the code of example cases for a new level that has no tests or inputs yet."""

import ast
import json
from typing import NamedTuple

from grader.authoring.authors_files import statements_of
from grader.runtime.data_flow import walk_outside_functions
from grader.submission.regions_and_definitions import Outline

_OBJECT = "it"
# How a case uses each special method. The others are left to the author.
_SPECIAL_METHODS = {
    "__len__": "len({})",
    "__str__": "str({})",
    "__repr__": "repr({})",
    "__iter__": "list({})",
}


class _Call(NamedTuple):
    """The code of a call, and the inputs that it needs."""

    code: str
    parameters: list[str]


def example_cases(solution: Outline, title: str, *, has_runner: bool) -> list[str]:
    """Return the code of a case for each function or class with a region. Each input is `...`.

    A class gets a case for each public method. Top-level code gets a `program` or `script` case.
    """
    program = f'program("{title}", stdin=...)'
    if has_runner:
        return [program]
    cases = []
    for node in statements_of(solution.text):
        if isinstance(node, ast.FunctionDef) and solution.regions_of(node.name):
            cases.append(_call_case(f"{node.name}, {title}", [_call(node.name, node)]))
        elif isinstance(node, ast.ClassDef) and solution.regions_of(node.name):
            for name, calls in _method_calls(node).items():
                cases.append(_call_case(f"{node.name}.{name}, {title}", calls))

    if solution.regions_of(None) or not cases:
        is_program = "input(" in solution.text or "stdin" in solution.text
        cases.append(program if is_program else f'script("{title}", [...])')
    return cases


def _method_calls(owner: ast.ClassDef) -> dict[str, list[_Call]]:
    """Return, for each public method, calls whose last value shows whether the method works.

    A new object is often empty. So a method that takes arguments and returns nothing, such as
    `push`, is called first. A method that returns nothing is followed by a getter.
    """
    methods = {node.name: node for node in owner.body if isinstance(node, ast.FunctionDef)}
    public = [one for name, one in methods.items() if name[0] != "_" or name in _SPECIAL_METHODS]
    public = [one for one in public if "setter" not in _decorators(one)]
    constructor = _constructor(owner, methods.get("__init__"))
    fillers = [one for one in public if not _gives_a_value(one) and _use(one).parameters]
    start = [constructor._replace(code=f"{_OBJECT} = {constructor.code}"), *map(_use, fillers[:1])]

    getters = [_use(one) for one in sorted(public, key=_may_fail_or_change) if _gives_a_value(one)]
    getter = next((one for one in getters if not one.parameters), None) or _attributes(
        owner, getters
    )

    calls = {}
    for method in public:
        uses = [] if method in fillers[:1] else [_use(method)]
        calls[method.name] = [*start, *uses] if _gives_a_value(method) else [*start, *uses, getter]
    return calls or {"__init__": [*start, getter]}


def _constructor(owner: ast.ClassDef, initializer: ast.FunctionDef | None) -> _Call:
    if initializer:
        return _call(owner.name, initializer, skipped=1)
    fields = [node for node in owner.body if isinstance(node, ast.AnnAssign) and not node.value]
    names = [ast.unparse(node.target) for node in fields]
    return _Call(f"{owner.name}({', '.join(names)})", names)


def _attributes(owner: ast.ClassDef, getters: list[_Call]) -> _Call:
    """Return code that reads an object, for a class with no getter that takes no arguments."""
    if getters:
        return getters[0]
    stored = [node for node in ast.walk(owner) if isinstance(node, ast.Attribute)]
    names = [
        node.attr for node in stored if isinstance(node.ctx, ast.Store) and node.attr[0] != "_"
    ]
    return _Call("[" + ", ".join(f"{_OBJECT}.{name}" for name in dict.fromkeys(names)) + "]", [])


def _use(method: ast.FunctionDef) -> _Call:
    if method.name in _SPECIAL_METHODS:
        return _Call(_SPECIAL_METHODS[method.name].format(_OBJECT), [])
    if "property" in _decorators(method):
        return _Call(f"{_OBJECT}.{method.name}", [])
    skipped = 0 if "staticmethod" in _decorators(method) else 1
    return _call(f"{_OBJECT}.{method.name}", method, skipped)


def _decorators(method: ast.FunctionDef) -> str:
    return " ".join(map(ast.unparse, method.decorator_list))


def _gives_a_value(method: ast.FunctionDef) -> bool:
    """Say whether a method returns something other than None or its own object."""
    for statement in method.body:
        for node in walk_outside_functions(statement):
            returns = isinstance(node, ast.Return) and node.value
            if isinstance(node, ast.Yield) or (
                returns and ast.unparse(returns) not in ("None", "self")
            ):
                return True
    return False


def _may_fail_or_change(method: ast.FunctionDef) -> int:
    """Count the parts of a method that may fail on an empty object, or change it."""
    risky = (ast.Raise, ast.Subscript, ast.Div, ast.Assign, ast.AugAssign, ast.Compare)
    calls_a_method = [node for node in ast.walk(method) if isinstance(node, ast.Call)]
    count = sum(isinstance(node.func, ast.Attribute) for node in calls_a_method)
    return count + sum(isinstance(node, risky) for node in ast.walk(method))


def _call(name: str, function: ast.FunctionDef, skipped: int = 0) -> _Call:
    """Return a call with the parameters that must be given, after the first `skipped`."""
    names = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    names = names[skipped : len(names) - len(function.args.defaults)]
    return _Call(f"{name}({', '.join(names)})", names)


def _call_case(name: str, calls: list[_Call]) -> str:
    code = json.dumps("\n".join(call.code for call in calls), ensure_ascii=False)
    parameters = dict.fromkeys(parameter for call in calls for parameter in call.parameters)
    inputs = ", ".join(f'"{parameter}": ...' for parameter in parameters)
    return f'call("{name}", {code}, {{{inputs}}})'
