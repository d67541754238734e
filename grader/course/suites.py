"""A level's public or hidden test files, and what running them on its solutions has shown."""

import re
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from grader.course.data_files import DataFiles
from grader.course.declaration import Declaration
from grader.course.folders import OWN_FILES, test_files
from grader.files import digest, files_in
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.remote.messages import Collect, RunCaseCode
from grader.remote.suite_analysis import TestSources
from grader.runtime.protocol import Step


class VerifiedTest(Struct):
    """A test that the solutions pass. The defaults suit a release that stored less."""

    id: str
    title: str = ""
    points: float = 1
    uses_reference: bool = False
    uses_random: bool = False
    position: int = -1
    timeout: float = 0
    # Whether they pass it through the proxy, and under plain pytest in the student's process.
    passes_outside: bool = True
    passes_inside: bool = False
    # A test that passes only inside may still be run on the proxy, which can show up a trick.
    runs_outside: bool = True
    # How they used the proxy: see `ProxyUse`.
    doubts: list[str] = []
    objects: int | None = None
    # How hard it is to pass by guessing.
    bits: float = ENOUGH_BITS


class ReferenceRun(Struct):
    """The tests that the solutions pass, with their precedents; and those that they skip."""

    tests: list[VerifiedTest] = field(default_factory=list, name="trials")
    precedents: list[str] = []
    skipped: list[str] = []
    precedents_inside: list[str] = []
    # A test that passes only inside needs the data that is otherwise held back.
    needs_data_inside: bool = False
    # What the tests' own code may use, over the level's limits.
    extra_seconds: int = 0
    extra_megabytes: int = 0
    # The test files' bytecode, for this Python alone.
    compiled: dict[str, bytes] = {}


class GradedTest(Struct, frozen=True):
    """A test as a result lists it. Unlike a case, it has no expected value: it passes or fails."""

    name: str
    points: float
    hidden: bool


class Suite:
    """`data` are the course's files, which lie beside every test."""

    def __init__(self, declared: Declaration, hidden: bool, data: DataFiles) -> None:
        level = declared.level
        self.hidden = hidden
        self._modules = declared.modules
        # The grader itself keeps a test's timeout.
        self.plugins = [p for p in level.course.libraries.pytest_plugins if p != "pytest_timeout"]
        self._data = data
        self._folders = [level.folder, level.reference] if hidden else [level.folder]
        self.test_files = [path.name for path in test_files(self._folders[-1])]
        self.proof = ReferenceRun()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        """Hidden tests have the public helpers and data too."""
        paths = {p.relative_to(f).as_posix(): p for f in self._folders for p in files_in(f)}
        return {name: path for name, path in paths.items() if not OWN_FILES.fullmatch(name)}

    def path_of(self, name: str) -> Path:
        return self._paths.get(name, self._folders[-1] / name)

    @cached_property
    def files(self) -> dict[str, bytes]:
        return self._data.sent | {name: path.read_bytes() for name, path in self._paths.items()}

    @cached_property
    def held_back_data(self) -> list[str]:
        """The hidden files that are not code, such as labels."""
        private = self._folders[1:]
        return [
            name
            for name, path in self._paths.items()
            if any(folder in path.parents for folder in private) and not name.endswith(".py")
        ]

    @cached_property
    def private_files(self) -> list[str]:
        return [*self.held_back_data, *(name for name in self._paths if name.endswith(".py"))]

    def files_inside(self, with_held_back_data: bool) -> dict[str, bytes]:
        """The files for plain pytest, all of which the student's code can read."""
        withheld = () if with_held_back_data else self.held_back_data
        return {name: content for name, content in self.files.items() if name not in withheld}

    @cached_property
    def fingerprint(self) -> str:
        return digest(*self._modules, *self.files, *self.files.values())

    @cached_property
    def sources(self) -> TestSources:
        return TestSources({name: self.files[name] for name in self._paths}, self._modules)

    @cached_property
    def is_plain(self) -> bool:
        return not self.plugins and self.sources.are_plain()

    @cached_property
    def mentions_random(self) -> bool:
        code = (self.files[name] for name in self._paths if name.endswith(".py"))
        return any(re.search(rb"\brandom\b", text) for text in code)

    def order(self, precedents: list[str] | None, reference: str = "") -> Collect:
        return Collect(
            files=self.test_files,
            modules=self._modules,
            precedents=precedents,
            reference=reference,
            private_files=self.private_files,
            linked=list(self._data.linked),
            plugins=self.plugins,
            compiled=None if precedents is None else self.proof.compiled,
        )

    def snippet_order(self, step: Step, precedents: list[str] | None) -> RunCaseCode:
        """Make the order that runs a case's own code beside this suite's files."""
        linked = list(self._data.linked)
        return RunCaseCode(step, self._modules, precedents, self.private_files, linked)

    @cached_property
    def graded_tests(self) -> dict[str, GradedTest]:
        """By pytest's id. A hidden test's parameters are numbered, since they are its inputs."""
        cases, names = {}, list[str]()
        for test in self.proof.tests:
            name, bracket, _parameters = test.title.partition("[")
            names.append(name)
            title = f"{name}[{names.count(name)}]" if bracket and self.hidden else test.title
            cases[test.id] = GradedTest(title, points=test.points, hidden=self.hidden)
        return cases


def seeds_for(tests: list[VerifiedTest], seed: int | str) -> dict[str, str]:
    """Make each test's seed. It is a digest, since a generator shows its seed to whoever has it."""
    return {test.id: digest(str(seed), test.id) for test in tests}
