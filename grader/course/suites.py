"""A level's public or hidden test files, and what running them on its solutions has shown."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from grader.course.data_files import DataFiles
from grader.course.folders import RESERVED_FILES, find_test_files
from grader.course.load_declarations import Declaration
from grader.digests import digest
from grader.files import files_in
from grader.remote.cell_tests.file_format import is_cell_test_file
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.remote.host_messages import Collect, RunCaseCode
from grader.remote.suite_analysis import TestSources
from grader.runtime.protocol import Step


class VerifiedTest(Struct):
    """A test that the solutions pass. The defaults suit an older release, which stored less."""

    id: str
    title: str = ""
    points: float = 1
    uses_reference: bool = False
    uses_random: bool = False
    # The test's position among its function's parameters, or -1 if that is not known.
    position: int = -1
    # The test's own timeout in seconds, or 0 if it has none.
    timeout: float = 0
    # Whether the solutions pass it on the proxy, and under plain pytest in their own process.
    passes_on_proxy: bool = field(default=True, name="passes_outside")
    passes_inside: bool = False
    # A test that passes only inside may still be run on the proxy, which can reveal a trick.
    runs_on_proxy: bool = field(default=True, name="runs_outside")
    # How the solutions used the proxy: see `ProxyUse`.
    doubts: list[str] = []
    object_count: int | None = field(default=None, name="objects")
    # How hard the test is to pass by guessing.
    bits_to_guess: float = field(default=ENOUGH_BITS, name="bits")
    # It draws its inputs, and a second draw must confirm a pass although it is hard to guess.
    needs_second_draw: bool = False
    # For a public test: see `ProxyUse.literal_calls`.
    literal_calls: list[str] = []


class ReferenceRun(Struct):
    """What running a suite on a level's solutions has shown, such as the tests that they pass."""

    tests: list[VerifiedTest] = field(default_factory=list, name="trials")
    # What the tests did with the solutions on the proxy. They may do no more with an answer.
    allowed_operations: list[str] = field(default_factory=list, name="precedents")
    # The ids of the tests that the solutions skip.
    skipped: list[str] = []
    # What the tests did with the solutions under plain pytest.
    allowed_operations_inside: list[str] = field(default_factory=list, name="precedents_inside")
    # Whether a test that passes only inside needs the data that is otherwise held back.
    needs_data_inside: bool = False
    # What the tests' own code may use, over the level's limits.
    extra_seconds: int = 0
    extra_megabytes: int = 0
    # The test files' bytecode, which only this version of Python can use.
    compiled: dict[str, bytes] = {}


class GradedTest(Struct, frozen=True):
    """A test as a result lists it. Unlike a case, it has no expected value: it passes or fails."""

    name: str
    points: float
    hidden: bool


class Suite:
    """A level's public or hidden tests, with the files that they need.

    `data` holds the course's data files, which are put beside every test.
    """

    def __init__(self, declaration: Declaration, *, hidden: bool, data: DataFiles) -> None:
        level = declaration.level
        self.hidden = hidden
        self._import_names = declaration.import_names
        self._other_modules = declaration.other_modules
        # The grader itself enforces a test's timeout.
        required_plugins = level.course.libraries.pytest_plugins
        self.plugins = [plugin for plugin in required_plugins if plugin != "pytest_timeout"]
        self._data = data
        self._public_folder = level.folder
        self._folder = level.reference_folder if hidden else level.folder
        self.test_files = [path.name for path in find_test_files(self._folder)]
        # This stays empty until `verified_suites` sets it.
        self.reference_run = ReferenceRun()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        """The tests, helpers and data by relative name. A hidden suite has the public ones too."""
        folders = [self._public_folder]
        if self.hidden:
            folders.append(self._folder)

        paths = {}
        for folder in folders:
            for path in files_in(folder):
                name = path.relative_to(folder).as_posix()
                if not RESERVED_FILES.fullmatch(name):
                    paths[name] = path
        return paths

    @property
    def _python_files(self) -> list[str]:
        return [name for name in self._paths if name.endswith(".py")]

    def path_of(self, name: str) -> Path:
        """Return where one of the suite's files is in the course."""
        return self._paths.get(name, self._folder / name)

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The contents of all that is sent to the test process, by name."""
        return self._data.sent | {name: path.read_bytes() for name, path in self._paths.items()}

    @cached_property
    def held_back_data(self) -> list[str]:
        """The names of the hidden files that are not code, such as labels."""
        if not self.hidden:
            return []
        hidden_files = [name for name, path in self._paths.items() if self._folder in path.parents]
        return [name for name in hidden_files if not name.endswith(".py")]

    @cached_property
    def private_files(self) -> list[str]:
        """The names of the files that a student's code may not make a callback read."""
        return [*self.held_back_data, *self._python_files]

    def files_inside(self, *, with_held_back_data: bool) -> dict[str, bytes]:
        """Return the files for plain pytest, all of which the student's code can read."""
        withheld = () if with_held_back_data else self.held_back_data
        return {name: content for name, content in self.files.items() if name not in withheld}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the suite's files, and of the names by which it imports the answer."""
        return digest(*self._import_names, *self.files, *self.files.values())

    @cached_property
    def sources(self) -> TestSources:
        """An analysis of the suite's code."""
        files = {name: self.files[name] for name in self._paths}
        return TestSources(files, [*self._import_names, *self._other_modules])

    @cached_property
    def is_plain(self) -> bool:
        """Whether the tests only call and compare, and use no pytest plugin."""
        return not self.plugins and self.sources.are_plain()

    @cached_property
    def mentions_random(self) -> bool:
        """Whether the suite's code has the word `random`, and so may depend on the seed."""
        texts = [self.files[name].decode(errors="replace") for name in self._python_files]
        return any(re.search(r"\brandom\b", text) for text in texts if not is_cell_test_file(text))

    def collect_request(
        self, allowed_operations: list[str] | None, reference_code: str = ""
    ) -> Collect:
        """Build the request that collects the suite's tests.

        `allowed_operations` is None when the answer is a solution, from which they are learned.
        """
        return Collect(
            files=self.test_files,
            module_names=self._import_names,
            allowed_operations=allowed_operations,
            solution_code=reference_code,
            private_files=self.private_files,
            linked=list(self._data.linked),
            plugins=self.plugins,
            bytecode=None if allowed_operations is None else self.reference_run.compiled,
            other_modules=self._other_modules,
        )

    def case_code_request(self, step: Step, allowed_operations: list[str] | None) -> RunCaseCode:
        """Build the request that runs a case's own code beside this suite's files."""
        return RunCaseCode(
            step=step,
            module_names=self._import_names,
            allowed_operations=allowed_operations,
            private_files=self.private_files,
            linked=list(self._data.linked),
            other_modules=self._other_modules,
        )

    @cached_property
    def graded_tests(self) -> dict[str, GradedTest]:
        """The tests that carry points, by pytest's id.

        A hidden test's name has a number in place of its parameters, since those are its inputs.
        """
        graded = {}
        times_seen = Counter[str]()
        for test in self.reference_run.tests:
            function = test.title.partition("[")[0]
            times_seen[function] += 1
            name = test.title
            if self.hidden and "[" in test.title:
                name = f"{function}[{times_seen[function]}]"
            graded[test.id] = GradedTest(name=name, points=test.points, hidden=self.hidden)
        return graded


def seeds_by_test(tests: list[VerifiedTest], seed: int | str) -> dict[str, str]:
    """Make each test's seed, by its id.

    Each is a digest of `seed`, since whoever has a random generator can read its seed.
    """
    return {test.id: digest(str(seed), test.id) for test in tests}
