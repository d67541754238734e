"""Decide what a level's processes load: which files, libraries and limits."""

import re
import sys
from functools import cached_property

import msgspec

from grader.author import Case, Limits
from grader.course.data_files import DataFiles
from grader.course.folders import BEFORE_EACH_CELL_FILE, read_text
from grader.course.level_submissions import solution_sources
from grader.course.load_declarations import Declaration
from grader.course.suite_processes import SubmissionProcesses, limits_for_tests
from grader.course.suites import Suite
from grader.remote.cell_tests.file_format import DOCTESTS_MODULE, DRAWING_MODULES, is_cell_test_file
from grader.remote.host_reuse import ProxyHostCache
from grader.runtime.protocol import Setup
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.submission.helper_modules import is_a_library
from grader.submission.imports import Import, imports_of
from grader.submission.source import Source


class ProcessFactory:
    """Makes the setup and the processes for a submission, or for a solution, of one level."""

    def __init__(
        self,
        declaration: Declaration,
        cases: list[Case],
        data: DataFiles,
        proxy_hosts: ProxyHostCache,
    ) -> None:
        self._declaration = declaration
        self._level = declaration.level
        self._cases = cases
        self._proxy_hosts = proxy_hosts
        self._solution_setups: dict[str, Setup] = {}
        self.confinement = proxy_hosts.sandbox.confinement
        self.public_suite = Suite(declaration, hidden=False, data=data)
        self.hidden_suite = Suite(declaration, hidden=True, data=data)

        # A case's own files are emptied after it, so that no other case can read them.
        placeholders: dict[str, bytes] = {}
        for case in cases:
            placeholders.update(dict.fromkeys(case.files, b""))
        self._files = placeholders | data.sent

        functions: set[str] = set()
        for case in cases:
            if case.code:
                functions.update(case.required_names)
        # The names of the student's functions that the cases call.
        self.functions = sorted(functions)

    def setup(self, sources: list[Source], limits: Limits) -> Setup:
        """Return the setup for these sources, with the level's helper modules beside them."""
        declaration = self._declaration
        own_files = {source.import_path for source in sources}
        helpers = [helper for helper in self._given_files if helper.file not in own_files]
        has_several_files = bool(self._level.stub_files)
        has_runner = any(case.runner_code for case in self._cases)
        functions = list(self.functions)
        if declaration.test_files or has_runner:
            functions += declaration.names_used_by_tests
        name = declaration.import_names[0]
        return Setup(
            sources=sources + helpers,
            files=self._files,
            limits=limits,
            forbidden=declaration.forbidden_names,
            functions=functions,
            runner_import_name=name if has_runner or has_several_files else "",
            module_name=name if declaration.test_files or has_several_files else "submission",
            level_files=list(self._level.stub_files),
            tests_run_the_file=self._tests_never_import_answer and not has_runner,
            code_before_each_cell=self._code_before_each_cell,
        )

    @cached_property
    def _given_files(self) -> list[Source]:
        """The modules that a submission gets from the course, unless it has its own."""
        files = {}
        for level in [*self._level.used_levels, self._level]:
            files.update({helper.file: helper for helper in level.helpers})
            files.update({path: Source(path, text) for path, text in level.stub_files.items()})
            if level is not self._level and not level.stub_files:
                files[level.main_path] = Source(level.main_path, level.stub.text)
        return list(files.values())

    @cached_property
    def has_only_cell_tests(self) -> bool:
        """Whether the level has tests, and all of them are in files of test cells."""
        texts = [read_text(path) for path in self._declaration.test_files]
        return bool(texts) and all(map(is_cell_test_file, texts))

    @cached_property
    def _tests_never_import_answer(self) -> bool:
        if not self.has_only_cell_tests:
            return False
        names = "|".join(map(re.escape, self._declaration.import_names))
        code = "".join(map(read_text, self._declaration.test_files))
        return not re.search(rf"(import|from) .*\b({names})\b", code)

    @cached_property
    def _code_before_each_cell(self) -> str:
        path = self._level.reference_folder / BEFORE_EACH_CELL_FILE
        return read_text(path) if path.exists() else ""

    def solution_setup(self, code: str) -> Setup:
        """Return the setup for a solution, with the level's own limits and no forbidden names."""
        if code not in self._solution_setups:
            setup = self.setup(solution_sources(self._level, code), self._declaration.limits)
            self._solution_setups[code] = msgspec.structs.replace(setup, forbidden=[])
        return self._solution_setups[code]

    def processes(
        self, setup: Setup, *, test_limits: Limits | None = None, abort_if_slow: bool = False
    ) -> SubmissionProcesses:
        """Return the processes for one setup. None starts before it is needed."""
        code = "".join(source.text for source in setup.sources) + self._input_libraries
        libraries = libraries_to_preload(code, self._level.course.libraries.modules)
        if self._declaration.test_files:
            libraries = tuple(
                dict.fromkeys([*self.notebook_libraries, *libraries, *self.test_libraries])
            )
        if test_limits is None:
            reference_runs = [self.public_suite.reference_run, self.hidden_suite.reference_run]
            test_limits = limits_for_tests(setup.limits, reference_runs)
        return SubmissionProcesses(
            self._proxy_hosts,
            self._level.name,
            setup,
            answer_libraries=libraries,
            test_libraries=self.test_libraries,
            test_limits=test_limits,
            abort_if_slow=abort_if_slow,
        )

    @cached_property
    def notebook_libraries(self) -> tuple[str, ...]:
        """The libraries that a notebook's stub imports. It is run several times for each answer."""
        if not self.has_only_cell_tests:
            return ()
        names = [one.module for one in self._library_imports_of_stub]
        return tuple(dict.fromkeys([*libraries_to_preload(self._level.stub.text), *names]))

    @cached_property
    def _library_imports_of_stub(self) -> list[Import]:
        found = []
        for imported in imports_of(Source("", self._level.stub.text)):
            package = imported.package
            if package and package not in sys.stdlib_module_names and is_a_library(package):
                found.append(imported)
        return found

    def _notebook_libraries_that_tests_name(self) -> list[str]:
        """Return the libraries that test cells take from the notebook, and so import themselves."""
        code = " ".join(map(read_text, self._declaration.test_files))
        words = set(re.findall(r"\w+", code))
        return [
            one.module
            for one in self._library_imports_of_stub
            if one.bound_name in words and one.module not in ("numpy", *DRAWING_MODULES)
        ]

    @cached_property
    def test_libraries(self) -> tuple[str, ...]:
        """The libraries that the test process loads once, for all submissions."""
        mentioned = libraries_to_preload(self._level.stub.text + self._input_libraries)
        names = [name for name in mentioned if name in ("pandas", "torch")]
        if self._declaration.test_files:
            suite = self.hidden_suite if self.hidden_suite.test_files else self.public_suite
            names += ["pytest", *suite.plugins, *suite.sources.slow_libraries()]
            if suite.sources.has_doctests:
                names.append(DOCTESTS_MODULE)
            if self.has_only_cell_tests:
                names += self._notebook_libraries_that_tests_name()
        return tuple(dict.fromkeys(names))

    @cached_property
    def _input_libraries(self) -> str:
        """A text that names the libraries whose objects the cases and tests may pass in."""
        names = [""]
        for case in self._cases:
            names += [type(value).__module__ for value in case.inputs.values()]
            if case.kind == "plot":
                names.append("matplotlib")
        tests = "".join(map(read_text, self._declaration.test_files))
        return " ".join(names + re.findall("pandas|torch", tests))
