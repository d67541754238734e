"""Turn nbgrader's `### AUTOTEST` lines into asserts, with the values that the solution gives."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2.sandbox import SandboxedEnvironment

from grader.authoring.importers.settings_files import settings_in_file
from grader.digests import digest
from grader.errors import GraderError
from grader.i18n import phrase
from grader.remote.cell_tests.record import RECORD_FUNCTION, Recording

_LINE = re.compile(r"(?P<indent>\s*)#(?P<before>.*?)AUTOTEST(?P<snippets>.*)")
_SETTINGS_FILE = "autotests.yml"
# The settings are in the assignment's folder, or in the course's, which is two above it.
_FOLDERS_SEARCHED = 3
_SALT_LENGTH = 8
_TYPE_TEST = {"test": "type({{snippet}})", "fail": "{{snippet}} has the wrong type"}
_WRONG_VALUE = "{{snippet}} has the wrong value"
# For a course that has no settings of its own.
_DEFAULT_SETTINGS: dict[str, Any] = {
    "setup": "import hashlib",
    "hash": 'hashlib.sha1(({{snippet}} + "{{salt}}").encode()).hexdigest()',
    "dispatch": "type({{snippet}})",
    "normalize": "str({{snippet}})",
    "templates": {
        "default": [_TYPE_TEST, {"test": "{{snippet}}", "fail": _WRONG_VALUE}],
        "float": [_TYPE_TEST, {"test": "format({{snippet}}, '.9g')", "fail": _WRONG_VALUE}],
        "set": [_TYPE_TEST, {"test": "sorted(map(str, {{snippet}}))", "fail": _WRONG_VALUE}],
    },
}


class Autotests:
    """The settings that hold for the notebooks in `folder`."""

    def __init__(self, folder: Path, recording: Recording | None) -> None:
        self._folder = folder
        self._recording = recording

    @cached_property
    def _settings(self) -> dict[str, Any]:
        for folder in [self._folder, *self._folder.parents][:_FOLDERS_SEARCHED]:
            path = folder / _SETTINGS_FILE
            if path.exists():
                by_kernel = settings_in_file(path)
                settings: dict[str, Any] | None = by_kernel.get("python3", by_kernel.get("python"))
                if not settings or "default" not in settings.get("templates", ()):
                    raise GraderError(phrase("{path} has no default test for Python.", path=path))
                return settings
        return _DEFAULT_SETTINGS

    def expanded(self, code: str, cell_number: int) -> str:
        """Return a cell's code with asserts for its AUTOTEST lines.

        Until the solution has been recorded, it has statements that record the values instead.
        """
        lines = []
        has_setup = False
        for index, line in enumerate(code.split("\n")):
            match = _LINE.fullmatch(line)
            if not match:
                lines.append(line)
                continue
            is_hashed = "HASHED" in match["before"]
            statements = [self._settings.get("setup") or ""] if is_hashed or not has_setup else []
            has_setup = True
            for part, snippet in enumerate(filter(str.strip, match["snippets"].split(";"))):
                key = f"{cell_number} {index} {part}"
                statements += self._statements(snippet.strip(), key, is_hashed=is_hashed)
            for statement in "\n".join(filter(None, statements)).split("\n"):
                lines.append(match["indent"] + statement)
        return "\n".join(lines)

    def _statements(self, snippet: str, key: str, *, is_hashed: bool) -> list[str]:
        templates = self._settings["templates"]
        salt = digest(key, snippet)[:_SALT_LENGTH] if is_hashed else ""
        if not self._recording or key not in self._recording.texts:
            by_kind = []
            for kind, tests in templates.items():
                expressions = ", ".join(self._expression(test, snippet, salt) for test in tests)
                by_kind.append(f"{kind!r}: lambda: [{expressions}]")
            dispatch = _render(self._settings["dispatch"], snippet=snippet)
            return [f"{RECORD_FUNCTION}({key!r}, {dispatch}, {{{', '.join(by_kind)}}})"]

        kind, *values = self._recording.texts[key]
        statements = []
        for test, value in zip(templates[kind], values, strict=True):
            message = _render(test["fail"], snippet=snippet)
            statements.append(
                f"assert {self._expression(test, snippet, salt)} == {value!r}, {message!r}"
            )
        return statements

    def _expression(self, test: dict[str, str], snippet: str, salt: str) -> str:
        """Return the expression whose text is compared."""
        expression = _render(test["test"], snippet=snippet)
        expression = _render(self._settings["normalize"], snippet=expression)
        if salt:
            template = self._settings.get("hash") or _DEFAULT_SETTINGS["hash"]
            expression = _render(template, snippet=expression, salt=salt)
        return expression


def _render(template: str, **fields: str) -> str:
    return SandboxedEnvironment().from_string(template).render(**fields)
