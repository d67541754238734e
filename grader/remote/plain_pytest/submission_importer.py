"""The student's file as a module that plain pytest imports.

It is forgiven what the proxy forgives: a top-level statement that fails, another spelling of a
name, and a missing name, which costs only the tests that use it.
"""

import linecache
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from msgspec.structs import replace

from grader.remote.assertion_messages import as_failure
from grader.remote.messages import Collect
from grader.remote.test_process.proxies import absent, is_absent
from grader.runtime.failures import NoValue
from grader.runtime.step_runner import StepRunner
from grader.values import Failure


class SubmissionImporter(SourceFileLoader):
    """The finder and loader of the module, which the tests import by one of the order's names.

    The order's `precedents` has the solution's names that the tests mention, each as `own NAME` or
    `imported NAME`.
    """

    def __init__(self, runner: StepRunner, order: Collect) -> None:
        names = order.modules
        self._answer_file = order.answer_file
        self._setup = runner.setup
        self._modules = runner.modules
        self._folder = Path(runner.folder)
        self._precedents = order.precedents
        self._names = names
        self._module: ModuleType | None = None
        self._imported_as: set[str] = set()
        self._is_an_alias = False
        self._helpers: set[str] = set()
        self._missing: list[tuple[BaseException, Failure]] = []
        self.is_collecting = True
        file = self._folder / f"{names[0].replace('.', '/')}.py"
        super().__init__(names[0], str(file))

    def install(self) -> None:
        sys.meta_path[:] = [one for one in sys.meta_path if not isinstance(one, SubmissionImporter)]
        first, *others = self._names
        self._names = [first, *(name for name in others if not find_spec(name))]
        for name in self._names:
            sys.modules.pop(name, None)
        self._write_files()
        sys.meta_path.insert(0, self)
        self._keep_helpers_apart()

    def _write_files(self) -> None:
        """Put the code on disk, for tests that read it or run it as a script."""
        main, *siblings = self._setup.sources
        texts = {self._folder / source.file: source.text for source in siblings}
        texts[Path(self.path)] = main.text
        for path, text in texts.items():
            is_taken = path.relative_to(self._folder).as_posix() in self._setup.files
            if not is_taken and path.name != "conftest.py":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
        for source in self._setup.sources:
            lines = f"{source.text}\n".splitlines(keepends=True)
            linecache.cache[source.file] = (len(source.text), None, lines, source.file)

    def _keep_helpers_apart(self) -> None:
        """Where the student and the tests each have a `utils.py`, let each import their own."""
        clashes = {
            source.file.removesuffix(".py").replace("/", ".")
            for source in self._setup.sources[1:]
            if source.file in self._setup.files
            and self._setup.files[source.file].decode("utf-8-sig", "replace").splitlines()
            != source.text.splitlines()
        }
        if clashes:
            __import__(self.name)
            self._helpers = clashes
            for name in clashes:
                sys.modules.pop(name, None)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._names:
            return spec_from_file_location(name, self.path, loader=self)
        if any(other.startswith(f"{name}.") for other in self._names):
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(self._folder / name.replace(".", "/"))]
            return package
        return PathFinder.find_spec(name, path) if name in self._helpers else None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        """Give the one module under each of its names."""
        self._is_an_alias = bool(self._module) and spec.name not in self._imported_as
        self._imported_as.add(spec.name)
        return self._module if self._is_an_alias else None

    def exec_module(self, module: ModuleType) -> None:
        if self._is_an_alias:
            self._is_an_alias = False
            return
        scope = vars(module)
        scope.pop("__getattr__", None)
        if self._module is None:
            self._module = module
            self._modules.import_into(scope)
        else:  # A test that imports it again wants to see what its top level does.
            for statement in self._modules.parsed(self._modules.main):
                if not statement.guarded:
                    statement.run(scope)
        if self._precedents is not None:
            scope.pop("__all__", None)
            scope.setdefault("__getattr__", lambda name: self._look_up(scope, name))

    def _look_up(self, scope: dict[str, Any], name: str) -> Any:
        """Find a name that the module does not have in just that spelling."""
        origins = {known: origin for origin, known in map(str.split, self._precedents or ())}
        if name == "__all__":
            wanted = [one for one, origin in origins.items() if origin == "own" or one in scope]
            return [one for one in wanted if not one.startswith("_")]
        if name not in origins:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        try:
            return self._modules.look_up(scope, name)
        except NoValue as error:
            failure: Failure = error.args[0]

        def fail() -> NoReturn:
            raise NoValue(failure)

        if self.is_collecting:
            return absent(fail)
        missing = AttributeError(name)
        self._missing.append((missing, failure))
        raise missing

    def learned(self) -> list[str]:
        """For a right answer, the precedents. A test may import it late, so it is imported now."""
        if self._precedents is not None:
            return []
        if self._module:
            scope = vars(self._module)
        else:
            scope = self._modules.imported()
            del sys.modules[self._setup.name]
        own = self._modules.own_names(scope)
        texts = [text for name, text in self._setup.files.items() if name.endswith(".py")]
        words = set(re.findall(r"\w+", b" ".join(texts).decode(errors="replace")))
        mentioned = [name for name in scope if name in words and not name.startswith("__")]
        return [f"own {name}" if name in own else f"imported {name}" for name in mentioned]

    def owns(self, thing: object) -> bool:
        return is_absent(thing) or getattr(thing, "__module__", None) in self._names

    def explain(self, error: BaseException) -> Failure:
        failure = self._cause_of(error)
        frames = [
            replace(frame, file=self._answer_file) if frame.file == self._modules.main else frame
            for frame in failure.frames
        ]
        return replace(failure, frames=frames)

    def _cause_of(self, error: BaseException) -> Failure:
        for missing, failure in reversed(self._missing):
            if error is missing or isinstance(error, ImportError):
                return failure
        causes = self._modules.causes
        entry = error.__traceback__
        while entry and entry.tb_frame.f_code.co_filename not in causes.files:
            entry = entry.tb_next
        is_a_verdict = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        if isinstance(error, NoValue) or (entry and not is_a_verdict):
            # Without pytest's own frames, which would pass for a library of the student's.
            return causes.of(error.with_traceback(entry))
        return as_failure(error)
