"""The commands for writing a course: new, check, release and gradescope."""

import os
from argparse import Namespace
from pathlib import Path

from grader.api import Grader
from grader.cli.common import own_code_grader
from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import _, phrase
from grader.jobs.pool import Pool, cores
from grader.render.console import say, tick


def _grader(options: Namespace) -> Grader:
    """For the course that was named, or else the one that we are in, or else the bundled one."""
    here = Path() if Path("levels").is_dir() else None
    grader = own_code_grader(options, options.course or here)
    if not grader.course.levels:
        raise GraderError(
            phrase("This course has no levels. Add one with `grader new DIR --from FILE`.")
        )
    return grader


def _levels(grader: Grader, names: list[str]) -> list[Level]:
    return list(dict.fromkeys(map(grader.course.level, names))) or grader.course.levels


def new(options: Namespace) -> int:
    from grader.authoring.new_level import (
        LevelSources,
        add_level,
        refuse_if_it_needs_inside,
        start_course,
    )

    given = options.tests, options.runner, options.inputs, options.hidden, options.writes
    if (any(given) or options.inside) and not options.solution:
        raise GraderError(phrase("Give the solution too, with --from."))
    if not options.solution:
        start_course(options.folder)
        say(_("Add a level with `grader new {path} --from solution.py`.", path=options.folder))
        return 0
    makings = LevelSources(options.solution, *given, inside=options.inside)
    before = set(options.folder.glob("levels/*"))
    to_fill = add_level(options.folder, makings, options.name)
    for folder in set(options.folder.glob("levels/*")) - before:
        refuse_if_it_needs_inside(options.folder, folder.name)
    if not to_fill:
        say(_("The level is ready. Run `grader check {path}`.", path=options.folder))
        return 0
    say(_("Fill in these files, then run `grader check {path}`:", path=options.folder))
    say("\n".join(f"  {path}" for path in to_fill))
    return 0


def check(options: Namespace) -> int:
    from grader.authoring.check import LevelCheck

    if options.folder and options.course:
        raise GraderError(
            phrase(
                "Two courses are named, {first} and {second}. For one level, write --level.",
                first=options.folder,
                second=options.course,
            )
        )
    options.course = options.folder or options.course
    broken = 0
    with _grader(options) as grader, Pool(cores()) as pool:
        for level in _levels(grader, options.level):
            remarks = list(LevelCheck(grader, pool, level, options.seeds).remarks())
            sound = not any(remark.broken for remark in remarks)
            broken += not sound
            say(tick(sound), f" {level.name}")
            for remark in remarks:
                text = remark.text.replace(os.path.join(Path.cwd(), ""), "")
                say("    ", text if remark.broken else (_("Note: {text}", text=text), "dim"))
    say(_("Levels to mend: {count}.", count=broken) if broken else _("Every level is sound."))
    return 1 if broken else 0


def release(options: Namespace) -> int:
    from grader.authoring.release import release as write_copy

    folder = options.folder
    with _grader(options) as grader:
        write_copy(grader, folder)
    say(_("Wrote {path}", path=folder))
    say(_("Students begin with `grader start my-work --course {path}`.", path=folder.name))
    return 0


def gradescope(options: Namespace) -> int:
    from grader.authoring.gradescope_zip import build
    from grader.grading.result import MAX_SCORE

    if options.out.exists():
        raise GraderError(
            phrase("{path} would be overwritten. Choose another name.", path=options.out)
        )
    with _grader(options) as grader:
        levels = _levels(grader, options.level)
        write_atomic(options.out, build(grader, levels), private=True)
    say(_("Wrote {path}", path=options.out))
    points = MAX_SCORE * len(levels)
    say(_("It holds the solutions: keep it private. Set the points to {n}.", n=points))
    return 0
