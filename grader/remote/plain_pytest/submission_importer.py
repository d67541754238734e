"""Let the tests under plain pytest import the student's file as a module.

The import forgives what the proxy forgives: a top-level statement that fails, another spelling of a
name, and a missing name, which costs only the tests that use it.
"""

import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from msgspec.structs import replace

from grader.remote.assertion_messages import failure_from_test_error
from grader.remote.host_messages import Collect
from grader.remote.plain_pytest.source_files import main_path, write_sources
from grader.remote.test_process.proxies import is_missing_name_placeholder, missing_name_placeholder
from grader.runtime.failures import CellTimeout, NoValue
from grader.runtime.run_case import StepRunner
from grader.submission.source import Source
from grader.values import Failure


class SubmissionImporter(SourceFileLoader):
    """The finder and loader of the student's module, under each of the request's module names.

    Here, the request's `allowed_operations` lists the solution's names that the tests mention. An
    entry is `own NAME` if the solution defines the name, `imported NAME` if it only imports it, or
    `other MODULE:NAME` if the name is in another of its modules.
    """

    def __init__(self, runner: StepRunner, request: Collect) -> None:
        self._answer_file = request.answer_file
        self._setup = runner.setup
        self._module_runner = runner.modules
        self._folder = Path(runner.folder)
        self._allowed_names = request.allowed_operations
        self._module_names = request.module_names
        # The student's modules that the usual finder of siblings imports.
        self._other_modules = list(request.other_modules)
        if runner.setup.level_files:
            self._other_modules.append(request.module_names[0])
        # The module as it was first imported, and the names that it has been imported under.
        self._module: ModuleType | None = None
        self._imported_as: set[str] = set()
        # Whether the import in progress only gives that module a further name.
        self._is_importing_alias = False
        # The tests' helper modules that have the same name as one of the student's.
        self._clashing_helpers: set[str] = set()
        # Each error that was raised for a missing name, with the failure to report for it.
        self._missing_name_errors: list[tuple[BaseException, Failure]] = []
        # While the test files load, a missing name is no error until it is used.
        self.is_collecting = True

        main_name = request.module_names[0]
        file = self._folder / main_path(runner.setup)
        super().__init__(main_name, str(file))

    def install(self) -> None:
        """Take over the import of the student's module, in place of any earlier importer."""
        sys.meta_path[:] = [
            finder for finder in sys.meta_path if not isinstance(finder, SubmissionImporter)
        ]
        main_name, *aliases = self._module_names
        free_aliases = [name for name in aliases if not find_spec(name)]
        self._module_names = [main_name, *free_aliases]
        for name in self._module_names:
            sys.modules.pop(name, None)

        write_sources(self._setup, self._folder)
        sys.meta_path.insert(0, self)
        self._module_runner.sibling_finder.on_import = self._forgive_missing_names
        self._keep_helpers_apart()

    def _keep_helpers_apart(self) -> None:
        """Where the student and the tests each have a `utils.py`, let each import their own."""
        clashes = set()
        for source in self._setup.sources[1:]:
            if self._clashes_with_a_helper(source):
                clashes.add(source.file.removesuffix(".py").replace("/", "."))
        if not clashes:
            return

        # The student's module is imported first, with its own helpers. Then the tests get theirs.
        __import__(self.name)
        self._clashing_helpers = clashes
        for name in clashes:
            sys.modules.pop(name, None)

    def _clashes_with_a_helper(self, source: Source) -> bool:
        """Return whether the tests have a file of the same name, with another text."""
        if source.file not in self._setup.files:
            return False
        helper_text = self._setup.files[source.file].decode("utf-8-sig", "replace")
        return helper_text.splitlines() != source.text.splitlines()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find the student's module, a package that holds it, or a clashing helper of the tests."""
        if any(f"{other}.".startswith(f"{name}.") for other in self._other_modules):
            return None
        if name in self._module_names:
            return spec_from_file_location(name, self.path, loader=self)
        if any(module_name.startswith(f"{name}.") for module_name in self._module_names):
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(self._folder / name.replace(".", "/"))]
            return package
        if name in self._clashing_helpers:
            return PathFinder.find_spec(name, path)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        """Return the existing module for a further name of it, or None to have a new one made."""
        if self._setup.level_files:
            self._module = import_module(self.name)
        self._is_importing_alias = bool(self._module) and spec.name not in self._imported_as
        self._imported_as.add(spec.name)
        return self._module if self._is_importing_alias else None

    def exec_module(self, module: ModuleType) -> None:
        """Run the student's code in the module, unless the module only gets a further name."""
        if self._is_importing_alias:
            self._is_importing_alias = False
            return

        scope = vars(module)
        scope.pop("__getattr__", None)
        if self._module is None:
            self._module = module
            self._module_runner.import_into(scope)
        else:  # A test that imports the module again wants to see what its top level does.
            for statement in self._module_runner.statements_of(self._module_runner.main_file):
                if not statement.is_under_main_guard:
                    statement.run(scope)

        if self._allowed_names is not None:
            scope.pop("__all__", None)
            scope.setdefault("__getattr__", lambda name: self._look_up(scope, name))

    def _forgive_missing_names(self, module: ModuleType) -> None:
        """Make a missing name in another of the student's modules cost only the tests using it."""
        if self._allowed_names is not None and module.__name__ in self._other_modules:
            scope = vars(module)
            scope["__getattr__"] = partial(self._look_up, scope, prefix=f"{module.__name__}:")

    def _look_up(self, scope: dict[str, Any], name: str, prefix: str = "") -> Any:
        """Find a name that the module does not have in just that spelling."""
        origins = self._origins_by_name()
        if name == "__all__" and not prefix:
            return _names_for_star_import(origins, scope)
        if prefix + name not in origins:
            raise AttributeError(f"module {scope['__name__']!r} has no attribute {name!r}")
        try:
            return self._module_runner.look_up(scope, name)
        except NoValue as error:
            failure: Failure = error.args[0]

        def fail() -> NoReturn:
            raise NoValue(failure)

        if self.is_collecting:
            return missing_name_placeholder(fail)
        missing_name_error = AttributeError(name)
        self._missing_name_errors.append((missing_name_error, failure))
        raise missing_name_error

    def _origins_by_name(self) -> dict[str, str]:
        """Return "own", "imported" or "other" for each of the allowed names."""
        origins = {}
        for entry in self._allowed_names or []:
            origin, _space, name = entry.partition(" ")
            if origin in ("own", "imported", "other"):  # The rest are for test cells.
                origins[name] = origin
        return origins

    def learn_allowed_names(self) -> list[str]:
        """Return the names of a right answer that the tests mention. For any other, return none."""
        if self._allowed_names is not None:
            return []
        scope: dict[str, Any] = {}
        if self._module:
            scope = vars(self._module)
        elif not self._setup.level_files and not self._setup.tests_run_the_file:
            # The tests may import the module only when they run, so it is imported here.
            scope = self._module_runner.import_afresh()
            del sys.modules[self._setup.module_name]

        own_names = self._module_runner.own_names(scope)
        test_code = [text for name, text in self._setup.files.items() if name.endswith(".py")]
        words = set(re.findall(r"\w+", b" ".join(test_code).decode(errors="replace")))
        entries = []
        for name in scope:
            if name in words and not name.startswith("__"):
                origin = "own" if name in own_names else "imported"
                entries.append(f"{origin} {name}")
        for module in self._other_modules:
            for name, value in getattr(sys.modules.get(module), "__dict__", {}).items():
                if name in words and name[:2] != "__" and not isinstance(value, ModuleType):
                    entries.append(f"other {module}:{name}")
        return entries

    def owns(self, obj: object, /) -> bool:
        """Return whether an object is from the student's module, or stands for a missing name."""
        return is_missing_name_placeholder(obj) or getattr(obj, "__module__", None) in (
            *self._module_names,
            *self._other_modules,
        )

    def explain(self, error: BaseException) -> Failure:
        """Return the failure for an error that ended a test, with the student's own file name."""
        failure = self._failure_for(error)
        frames = []
        for frame in failure.frames:
            if frame.file == self._module_runner.main_file:
                frame = replace(frame, file=self._answer_file)
            frames.append(frame)
        return replace(failure, frames=frames)

    def _failure_for(self, error: BaseException) -> Failure:
        """Return the failure for a missing name, the student's own error, or the test's verdict."""
        for missing_name_error, failure in reversed(self._missing_name_errors):
            # `from module import name` turns the AttributeError into an ImportError.
            if error is missing_name_error or isinstance(error, ImportError):
                return failure

        # Skip pytest's own frames, which would be taken for a library that the student uses.
        classifier = self._module_runner.failure_classifier
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename not in classifier.student_files:
            traceback = traceback.tb_next
        came_through_student_code = traceback is not None

        is_assertion = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        if isinstance(error, NoValue | CellTimeout) or (
            came_through_student_code and not is_assertion
        ):
            return classifier.classify(error.with_traceback(traceback))
        return failure_from_test_error(error)


def _names_for_star_import(origins: dict[str, str], scope: dict[str, Any]) -> list[str]:
    """Return the public names that the solution defines, and its imports that `scope` has too."""
    names = [name for name, origin in origins.items() if origin == "own" or name in scope]
    return [name for name in names if not name.startswith("_")]
