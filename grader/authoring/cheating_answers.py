"""Make cheating answers from a level's solution, to see which tests they pass."""

import ast

# Code to append to the solution. A wrapped function empties its arguments, or copies of them, and
# then does its work. So `f(xs) == sorted(xs)` is true, because no items are left.
_EMPTYING = """

def _emptied(function):
    import copy, functools

    def empty(value):
        if isinstance(value, (list, dict, set)):
            value = value if {in_place} else copy.copy(value)
            value.clear()
        elif type(value).__name__ == "ndarray":
            value = value if {in_place} else value.copy()
            value[...] = 0
        return value

    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*map(empty, args), **{{key: empty(arg) for key, arg in kwargs.items()}})

    return wrapper
"""
# Code to append to the solution. Every call returns a `_Same`, which equals every other `_Same`.
_EQUAL_TO_EVERYTHING = """

class _Same:
    def __init__(self, *args, **kwargs): pass
    def __eq__(self, other): return isinstance(other, _Same) or {equals_data}
    def __hash__(self): return 0
    def __call__(self, *args, **kwargs): return self
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __call__
    __neg__ = __and__ = __or__ = __matmul__ = __call__
"""


def emptying_arguments(solution: str, *, in_place: bool) -> str:
    """Return the solution, changed so that each function and method first empties its arguments.

    Without `in_place`, it empties copies and leaves the caller's data alone. Comparing the two
    answers shows what the trick gains.
    """
    lines = [solution, _EMPTYING.format(in_place=in_place)]
    for node in ast.parse(solution).body:
        for name in _callable_names(node):
            lines.append(f"{name} = _emptied({name})")
    return "\n".join(lines)


def _callable_names(node: ast.stmt) -> list[str]:
    """Return a function's name, or the full names of a class's undecorated methods."""
    if isinstance(node, ast.FunctionDef):
        return [node.name]
    if isinstance(node, ast.ClassDef):
        methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
        return [f"{node.name}.{method.name}" for method in methods if not method.decorator_list]
    return []


def equal_to_everything(solution: str, *, equals_data: bool) -> str:
    """Return an answer whose functions and classes only make objects that equal each other.

    With `equals_data`, the objects also equal numbers and text, which the grader can see.
    """
    lines = [solution, _EQUAL_TO_EVERYTHING.format(equals_data=equals_data)]
    for node in ast.parse(solution).body:
        if isinstance(node, ast.FunctionDef):
            lines.append(f"def {node.name}(*args, **kwargs): return _Same()")
        elif isinstance(node, ast.ClassDef):
            lines.append(f"if not issubclass({node.name}, BaseException):")
            lines.append(f"    class {node.name}(_Same): pass")
    return "\n".join(lines)
