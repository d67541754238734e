"""Try a command on a copy of a results folder, to see whose grades it would change."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.gradebook.gradebook import Gradebook
from grader.store.backup import copy_records
from grader.store.database import STORE_FILE
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store


@contextmanager
def scratch_copy(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder with a copy of the folder's records, if it has any."""
    with tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True) as temporary:
        if (folder / STORE_FILE).exists():
            copy_records(folder, Path(temporary))
        yield Path(temporary).resolve()


def whole_gradebook(store: Store) -> Gradebook:
    """Return the grades of every student on every assignment, as they are now."""
    return GradeLoader(store, store.assignments()).gradebook()
