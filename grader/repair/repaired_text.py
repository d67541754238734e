"""Write an edited program back into its file's text, so that the grader can try it itself."""

import ast

from msgspec.structs import replace

from grader.repair.edits import Edit
from grader.repair.messages import Repair
from grader.repair.plain_code import is_plain
from grader.repair.program import Program
from grader.submission.source import Source


def repair_from(edit: Edit, program: Program, source: Source) -> Repair:
    """Return the repair that the program now holds, with `edit` made.

    Beside a donor's text, the statements that the search has left out become `pass`, unless they
    are plain too.
    """
    nodes = [statement.node for statement in program.statements] + program.left_out
    is_cut = edit.has_donor_text and not is_plain(ast.Module(nodes, []))
    edited = {site.top for site in edit.sites}
    return Repair(
        changes=sorted(edit.changes, key=lambda change: change.line),
        source=_repaired_source(source, program, edited, program.left_out if is_cut else []),
        lacks_trial_code=is_cut and program.leaves_out_actions,
    )


def _repaired_source(
    source: Source, program: Program, edited: set[ast.stmt], removed: list[ast.stmt]
) -> Source:
    """Return the file's new text. The comments between statements stay, as some label tests."""
    old_nodes = [statement.node for statement in program.statements]
    replacements: dict[ast.stmt, list[ast.stmt]] = {node: [] for node in removed}
    for node, new_nodes in zip(old_nodes, _by_place(old_nodes, program.module.body), strict=True):
        if new_nodes != [node] or node in edited:
            replacements[node] = new_nodes

    lines = source.text.encode().split(b"\n")
    cell_starts = source.cell_start_lines
    for node in sorted(replacements, key=lambda one: (one.lineno, one.col_offset), reverse=True):
        assert node.end_lineno
        first = min(one.lineno for one in [node, *getattr(node, "decorator_list", [])])
        first_line = lines[first - 1]
        indentation = first_line.removesuffix(first_line.lstrip())
        text = "\n".join(map(ast.unparse, replacements[node])) or "pass"
        new_text = text.encode().replace(b"\n", b"\n" + indentation)
        after = lines[node.end_lineno - 1][node.end_col_offset :]
        new_lines = (first_line[: node.col_offset] + new_text + after).split(b"\n")

        added = len(new_lines) - (node.end_lineno - first + 1)
        lines[first - 1 : node.end_lineno] = new_lines
        cell_starts = [start + added * (start > first) for start in cell_starts]
    text = b"\n".join(lines).decode(errors="replace")
    return replace(source, text=text, cell_start_lines=cell_starts)


def _by_place(old: list[ast.stmt], new: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Share the new statements among the places of the old ones, moving as few as possible."""
    places: list[list[ast.stmt]] = [[] for _node in old]
    place = 0
    for node in new:
        if node in old:
            place = max(place, old.index(node))
        places[place].append(node)
    return places
