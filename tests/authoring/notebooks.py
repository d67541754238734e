"""Build authors' notebooks in nbgrader's and otter's formats, and fill in students' copies."""

import json
import re
from textwrap import dedent

KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def cell(kind, text, **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": dedent(text).strip("\n")}
    if kind == "code":
        made |= {"outputs": [], "execution_count": None}
    return made


def code(text, **metadata):
    return cell("code", text, **metadata)


def graded(kind, name, text, **settings):
    """Return a cell with nbgrader's metadata."""
    defaults = {"grade": False, "solution": False, "locked": False, "task": False}
    return cell(kind, text, nbgrader=defaults | {"grade_id": name, "schema_version": 3} | settings)


def answer(name, text):
    return graded("code", name, text, solution=True)


def checks(name, points, text):
    return graded("code", name, text, grade=True, locked=True, points=points)


def question(settings, solution, tests=()):
    """Return the cells of one of otter's questions."""
    solution = solution if isinstance(solution, dict) else code(solution)
    cells = [cell("raw", f"# BEGIN QUESTION\n{settings}"), cell("markdown", "Do this.")]
    cells += [cell("raw", "# BEGIN SOLUTION"), solution, cell("raw", "# END SOLUTION")]
    if tests:
        cells += [cell("raw", "# BEGIN TESTS"), *map(code, tests), cell("raw", "# END TESTS")]
    return [*cells, cell("raw", "# END QUESTION")]


def notebook(*cells):
    return json.dumps({"cells": cells, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 4})


def filled(stub, answers):
    """Return a student's notebook. An answer replaces the cell that has the comment `# its key`."""
    document = json.loads(stub)
    for one in document["cells"]:
        key = re.search(r"(?m)^# (\w+)$", "".join(one["source"]))
        if key and answers.get(key[1]) is not None:
            one["source"] = dedent(answers[key[1]]).strip("\n")
    return json.dumps(document)


def text_of(folder):
    """Return all the text in a folder's files, with a notebook's cells as they are typed."""
    texts = []
    for path in folder.rglob("*"):
        if path.suffix == ".ipynb":
            document = json.loads(path.read_bytes())
            texts += ["".join(one["source"]) for one in document["cells"]]
            texts.append(repr(document["metadata"]))
        elif path.is_file():
            texts.append(path.read_bytes().decode(errors="replace"))
    return "\n".join(texts)
