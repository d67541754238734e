"""Search a whole gradebook for similar answers. An unchanged level's result is reused."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from msgspec import json

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.spreadsheets import as_csv
from grader.jobs.worker import GraderConfig
from grader.similarity.level_search import SearchResult, answers_to, search_key, search_level
from grader.similarity.report import CSV_FILE, SimilarityReport
from grader.similarity.sketch_jobs import stored_code
from grader.store.database import Store
from grader.store.output_files import OutputFiles


def search_class(
    gradebook: Gradebook,
    store: Store,
    pool: Executor,
    config: GraderConfig,
    max_in_flight: int,
    lock: AbstractContextManager[object] | None = None,
) -> SimilarityReport:
    """Find the similar answers on each level. Write similar.csv, unless the teacher has edited it.

    If the store is shared with other threads, pass the `lock` to hold during each use of it.
    """
    store_lock = lock or nullcontext()

    def read_submission(files_hash: str) -> bytes:
        with store_lock:
            return store.encoded_submission(files_hash)

    levels = {}
    for level in gradebook.levels:
        answers = answers_to(gradebook, level)
        key = search_key(gradebook, level, answers)
        with store_lock:
            saved = store.similarity_search(key)

        if saved:
            result = json.decode(saved, type=SearchResult)
        else:
            result = search_level(pool, config, level, answers, read_submission, max_in_flight)
            with store_lock:
                store.save_similarity_search(level, key, json.encode(result))
        levels[level] = (answers, result)

    similarity = SimilarityReport(levels)
    with store_lock:
        outputs = OutputFiles(store)
        if outputs.may_overwrite(CSV_FILE):
            outputs.write(CSV_FILE, as_csv(similarity.table()))
    return similarity


def code_reader(store: Store) -> Callable[[str], str]:
    """Return a function that gives the code of a stored submission, from its files' hash."""
    return lambda files_hash: stored_code(store.encoded_submission(files_hash))
