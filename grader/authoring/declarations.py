"""Write the code of a new level's level.py and hidden.py."""

import json
from dataclasses import dataclass, field

from grader.author import Question


@dataclass
class Declarations:
    """A level's settings, and the code that makes each of its cases, such as `call(...)`."""

    inside: bool
    module: str = ""
    uses: list[str] = field(default_factory=list)
    limits: dict[str, int] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    public_cases: list[str] = field(default_factory=list)
    hidden_cases: list[str] = field(default_factory=list)

    def add_program(self, name: str, options: dict[str, object], *, hidden: bool) -> None:
        """Add a case that runs the file as a program."""
        cases = self.hidden_cases if hidden else self.public_cases
        cases.append(f"program({_quoted(name)}, {_keywords(options)})")

    def level_code(self) -> str:
        """Return the code of level.py."""
        names = []
        settings = [f"MODULE = {_quoted(self.module)}"]
        if self.uses:
            settings.append(f"USES = {json.dumps(self.uses)}")
        if self.inside:
            settings.append("INSIDE = True")
        if self.limits:
            names.append("Limits")
            settings.append(f"LIMITS = Limits({_keywords(dict(self.limits))})")
        if self.questions:
            names.append("Question")
            lines = [
                f"    Question({_quoted(one.name)}, {one.points:g})," for one in self.questions
            ]
            settings += ["QUESTIONS = [", *lines, "]"]
        return _module_code(names, settings, self.public_cases, "data")

    def hidden_code(self) -> str:
        """Return the code of hidden.py."""
        return _module_code([], [], self.hidden_cases, "data, random")


def _module_code(names: list[str], settings: list[str], cases: list[str], parameters: str) -> str:
    imported = sorted({*names, *(case.partition("(")[0] for case in cases)})
    parts = [f"from grader.author import {', '.join(imported)}"] if imported else []
    if settings:
        parts.append("\n".join(settings))
    if cases:
        body = "\n".join(f"    yield {case}" for case in dict.fromkeys(cases))
        parts.append(f"\ndef cases({parameters}):\n{body}")
    return "\n\n".join(parts) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _keywords(options: dict[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())
