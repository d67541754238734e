"""A level's public or hidden test files, and what running them on its solutions has shown."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from grader.author import Case
from grader.course.declaration import Declaration
from grader.course.folders import OWN_FILES, test_files
from grader.errors import GraderError
from grader.files import digest, files_in
from grader.proctor.messages import Done, Task, Trial


class Proof(Struct):
    """The tests that a right answer passes, with their precedents; and those that it skips."""

    trials: list[Trial] = []
    precedents: list[str] = []
    skipped: list[str] = []


class Suite:
    """`data` are the files that every room has."""

    def __init__(self, declared: Declaration, hidden: bool, seed: int, data: dict[str, bytes]):
        level, self.hidden, self._seed = declared.level, hidden, seed
        self._declared, self._data = declared, data
        self._folders = [level.folder, level.reference] if hidden else [level.folder]
        self._tests = [path.name for path in test_files(self._folders[-1])]
        self.proof = Proof()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        """Hidden tests have the public helpers and data too."""
        paths = {p.relative_to(f).as_posix(): p for f in self._folders for p in files_in(f)}
        return {name: path for name, path in paths.items() if not OWN_FILES.fullmatch(name)}

    @cached_property
    def files(self) -> dict[str, bytes]:
        return self._data | {name: path.read_bytes() for name, path in self._paths.items()}

    @cached_property
    def room(self) -> str:
        return digest(*self.files, *self.files.values())

    def task(self, reference: str, learning: bool = False) -> Task:
        precedents = None if learning else self.proof.precedents
        only = None if learning else [trial.id for trial in self.proof.trials]
        return Task(
            self.room, self._declared.modules, precedents, self._tests, only, self._seed, reference
        )

    def prove(self, solutions: dict[Path, str], run: Callable[[str], Done]) -> None:
        """Raises unless each solution passes every test that the first does not skip."""
        for number, (path, code) in enumerate(solutions.items() if self._tests else ()):
            done = run(code)
            for trial in done.trials:
                self._require_sound(trial, path, done.trials)
            if not number:
                passed = [trial for trial in done.trials if not trial.failure]
                self.proof = Proof(passed, [], [trial.id for trial in done.trials if trial.failure])
            self.proof.precedents = sorted({*self.proof.precedents, *done.precedents})

    def _require_sound(self, trial: Trial, solution: Path, every: list[Trial]) -> None:
        file, _colon, line = (trial.place or trial.id).partition(":")
        place = f"{self._paths.get(file, self._folders[-1] / file)}{f':{line}' * line.isdecimal()}"
        if (failure := trial.failure) and failure.cause != "skipped":
            problem = failure.detail if failure.cause in ("assertion", "exception") else ""
            problem = problem or f"{failure.cause} {failure.detail}".strip()
            if not trial.title:
                raise GraderError("course.tests-broken", path=place, problem=problem)
            raise GraderError(
                "course.test-fails",
                path=place,
                name=", ".join(
                    [t.title for t in every if t.failure and t.failure.cause != "skipped"][:8]
                ),
                solution=solution.name,
                problem=problem,
            )
        if not trial.points > 0:
            raise GraderError("course.bad-case", path=place, name=repr(trial.title))

    @cached_property
    def cases(self) -> dict[str, Case]:
        """By pytest's id. A hidden test's parameters are numbered, since they are its inputs."""
        cases, names = {}, list[str]()
        for trial in self.proof.trials:
            name, bracket, _parameters = trial.title.partition("[")
            names.append(name)
            title = f"{name}[{names.count(name)}]" if bracket and self.hidden else trial.title
            cases[trial.id] = Case(title, "test", points=trial.points, hidden=self.hidden)
        return cases
