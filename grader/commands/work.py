"""The commands that grade a workspace: status, watch and pack."""

import io
import os
import re
import sys
import zipfile
from argparse import Namespace

from grader.commands.common import open_progress, say_if_unconfined
from grader.errors import GraderError
from grader.files import write_whole
from grader.i18n import _
from grader.render.console import paint, tick
from grader.result import MAX_SCORE
from grader.student.progress import Standing
from grader.student.workspace import Workspace

_OUR_ZIP = b"level-grader"


def _line(standing: Standing) -> str:
    level = standing.level
    if standing.score is None:
        return paint(f"  {'':9}  {level.name:<8} {level.title} ({_('not started')})", "dim")
    score = f"{standing.score}/{MAX_SCORE}"
    return f"  {tick(standing.passed)} {score:>7}  {level.name:<8} {level.title}"


def status(options: Namespace) -> int:
    with open_progress(options) as progress:
        standings = list(progress.standings())
        say_if_unconfined(progress.grader)
    print(*map(_line, standings), sep="\n")
    left = [standing.level.name for standing in standings if not standing.passed]
    done = _(
        "{passed} of {count} levels pass.", passed=len(standings) - len(left), count=len(standings)
    )
    if left:
        print(f"\n{done} " + _("Next: `grader show {level}`.", level=left[0]))
    else:
        print("\n" + _("Every level passes. `grader pack` makes the zip to hand in."))
    return 0


def watch(options: Namespace) -> int:
    from grader.student.watch import Watch

    with open_progress(options) as progress:
        level = progress.grader.course.level(options.level) if options.level else None
        Watch(progress, level).run()
    return 0


def pack(options: Namespace) -> int:
    with open_progress(options) as progress:
        workspace = progress.workspace
        started = [standing for standing in progress.standings() if standing.score is not None]
        submissions = [progress.started(standing.level) for standing in started]
    if not started:
        raise GraderError(_("There is nothing to hand in yet. `grader show` gives the first task."))
    names = sorted({source.file for one in submissions if one for source in one.sources})
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = _OUR_ZIP
        for name in names:
            archive.write(workspace.root / name, name)
    path = workspace.root / f"{_owner(workspace, options)}.zip"
    if path.exists() and not path.read_bytes().endswith(_OUR_ZIP):
        raise GraderError(_("{path} would be overwritten. Choose another name.", path=path))
    write_whole(path, stream.getvalue())
    print(*map(_line, started), sep="\n")
    print("\n" + _("Hand in {path}", path=os.path.relpath(path)) + f" ({', '.join(names)})")
    return 0


def _owner(workspace: Workspace, options: Namespace) -> str:
    """`2024010101-张三`, which is how `grader batch` knows whose zip it is. Asked for once."""
    questions = {"id": _("Your student id: "), "name": _("Your name: ")}
    for key, question in questions.items():
        answer = getattr(options, key) or workspace.state.get(key)
        workspace.state[key] = answer or (input(question).strip() if sys.stdin.isatty() else "")
    workspace.save()
    owner = "-".join(filter(None, (workspace.state[key] for key in questions)))
    return re.sub(r'[\\/:*?"<>|\0-\x1f]', " ", owner).strip(" .")[:60] or "submission"
