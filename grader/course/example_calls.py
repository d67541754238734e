"""The public calls of a level's functions, as arguments from which further inputs can be made."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from grader.author import Case, Inputs, call
from grader.remote.literals import call_text, read_call


@dataclass(frozen=True, eq=False)
class ExampleCall:
    """A call of one function. It comes from the public `case`, and is compared as that case is."""

    case: Case
    function: str
    arguments: tuple[Any, ...]
    # The keywords of the last arguments.
    keywords: tuple[str, ...]
    # Each argument's name among the case's inputs, or "" if it stands in the case's code.
    input_names: tuple[str, ...]
    # Whether the task may not allow the call. It then only tests a repair, and is never shown.
    is_doubtful: bool = False

    def with_arguments(
        self, arguments: Sequence[Any], *, is_doubtful: bool = False
    ) -> "ExampleCall":
        """Return the same call on other values."""
        return replace(
            self, arguments=tuple(arguments), is_doubtful=self.is_doubtful or is_doubtful
        )

    def text(self, inputs: Inputs | None = None) -> str:
        """Write the call as code, with any `inputs` in place of the named arguments.

        Raise NotLiteral if an argument cannot be written as a literal.
        """
        pairs = zip(self.input_names, self.arguments, strict=True)
        values = [(inputs or {}).get(name, value) for name, value in pairs]
        return call_text(self.function, values, self.keywords)

    def as_case(self, name: str) -> Case:
        """Return a case that makes this call. A level's forms can rewrite its named inputs."""
        inputs = {}
        parts = []
        keywords = [""] * (len(self.arguments) - len(self.keywords)) + list(self.keywords)
        for position, value in enumerate(self.arguments):
            variable = self.input_names[position] or f"argument_{position}"
            inputs[variable] = value
            parts.append(f"{keywords[position]}={variable}".removeprefix("="))
        code = f"{self.function}({', '.join(parts)})"
        return replace(self.case, name=name, code=code, inputs=inputs)


def example_from_case(case: Case) -> ExampleCall | None:
    """Return the call that a case makes, if it does nothing else."""
    if case.kind != "call" or case.has_code_to_hide or case.files or case.stdin or case.writes:
        return None
    node = ast.parse(case.code, mode="eval").body
    assert isinstance(node, ast.Call)
    assert case.function
    keywords = [keyword.arg or "" for keyword in node.keywords]
    parts = [*node.args, *(keyword.value for keyword in node.keywords)]
    if not all(keywords) or any(isinstance(part, ast.Starred) for part in parts):
        return None
    return ExampleCall(
        case=case,
        function=case.function,
        arguments=tuple(eval(ast.unparse(part), dict(case.inputs)) for part in parts),
        keywords=tuple(keywords),
        input_names=tuple(getattr(part, "id", "") for part in parts),
    )


def example_from_test(text: str) -> ExampleCall:
    """Return a call that a test has made of the solution."""
    function, args, kwargs = read_call(text)
    arguments = (*args, *kwargs.values())
    return ExampleCall(
        case=call(function, f"{function}()"),
        function=function,
        arguments=arguments,
        keywords=tuple(kwargs),
        input_names=("",) * len(arguments),
    )
