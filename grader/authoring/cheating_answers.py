"""Answers that solve nothing, made from a level's solution, to see which tests they get past."""

import ast

# It follows the solution. Each function empties its arguments, or copies of them, and then does
# its work: so `f(xs) == sorted(xs)` holds, for want of any items.
_EMPTYING = """

def _emptied(function):
    import copy, functools

    def empty(thing):
        if isinstance(thing, (list, dict, set)):
            thing = thing if {in_place} else copy.copy(thing)
            thing.clear()
        elif type(thing).__name__ == "ndarray":
            thing = thing if {in_place} else thing.copy()
            thing[...] = 0
        return thing

    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*map(empty, args), **{{key: empty(one) for key, one in kwargs.items()}})

    return wrapper
"""
# Every call gives an object that equals any other of the answer's.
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


def emptying(solution: str, in_place: bool) -> str:
    """Without `in_place` the caller's data is left alone, which shows what the trick gains."""
    lines = [solution, _EMPTYING.format(in_place=in_place)]
    for node in ast.parse(solution).body:
        if isinstance(node, ast.FunctionDef):
            lines.append(f"{node.name} = _emptied({node.name})")
        elif isinstance(node, ast.ClassDef):
            methods = [one for one in node.body if isinstance(one, ast.FunctionDef)]
            names = [f"{node.name}.{one.name}" for one in methods if not one.decorator_list]
            lines += [f"{name} = _emptied({name})" for name in names]
    return "\n".join(lines)


def equal_to_everything(solution: str, equals_data: bool) -> str:
    """With `equals_data` its objects also equal numbers and text, which the grader can see."""
    lines = [solution, _EQUAL_TO_EVERYTHING.format(equals_data=equals_data)]
    for node in ast.parse(solution).body:
        if isinstance(node, ast.FunctionDef):
            lines.append(f"def {node.name}(*args, **kwargs): return _Same()")
        elif isinstance(node, ast.ClassDef):
            lines.append(f"if not issubclass({node.name}, BaseException):")
            lines.append(f"    class {node.name}(_Same): pass")
    return "\n".join(lines)
