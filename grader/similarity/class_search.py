"""Search a whole gradebook, but only those levels on which something has changed."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from msgspec import json

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.spreadsheets import as_csv
from grader.jobs.worker import GraderConfig
from grader.similarity.level_search import Likenesses, entrants, question, search, whole_text
from grader.similarity.report import FILE, Similarity
from grader.store.database import Store
from grader.store.output_files import OutputFiles
from grader.submission.reading import Submission


def review(
    book: Gradebook,
    ledger: Store,
    pool: Executor,
    recipe: GraderConfig,
    at_once: int,
    lock: AbstractContextManager[object] | None = None,
) -> Similarity:
    """Writes similar.csv, unless the teacher has edited it. `lock` guards a shared ledger."""
    levels, turn = {}, lock or nullcontext()

    def read(code: str) -> bytes:
        with turn:
            return ledger.submission(code)

    for level in book.levels:
        asked = question(book, level, some := entrants(book, level))
        with turn:
            kept = ledger.one("SELECT answer FROM similar WHERE question = ?", asked)
        found = (
            json.decode(kept, type=Likenesses)
            if kept
            else search(pool, recipe, level, some, read, at_once)
        )
        levels[level] = some, found
        if not kept:
            with turn:
                ledger.sql(
                    "REPLACE INTO similar VALUES (?,?,?)", [level, asked, json.encode(found)]
                )
    similarity = Similarity(levels)
    with turn:
        if (outputs := OutputFiles(ledger)).is_ours(FILE):
            outputs.write(FILE, as_csv(similarity.table()))
    return similarity


def text_reader(ledger: Store) -> Callable[[str], str]:
    return lambda code: whole_text(json.decode(ledger.submission(code), type=Submission))
