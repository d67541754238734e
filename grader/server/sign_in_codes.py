"""The codes that people sign in with. The database holds only their hashes."""

import re
import secrets
import threading
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from grader.digests import digest
from grader.files import write_atomic
from grader.gradebook.people import Person
from grader.gradebook.spreadsheets import as_csv
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.server.user_keys import TEACHER, name_in_log
from grader.store.private_files import make_private
from grader.store.server_database import ServerDatabase
from grader.store.sessions import SessionStore
from grader.tables import read_sheets

logger = get_logger(__name__)

LIST_FILE = "sign-in.csv"
PRINTABLE_FILE = "sign-in.html"
TEACHER_FILE = "teacher-code.txt"
_LIST_HEADER = ["student_id", "name", "code"]
# No two of these characters look alike. Four groups of four make 80 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_GROUPS = 4
_GROUP_LENGTH = 4
_LOOK_ALIKES = str.maketrans("OIL", "011")
_MAX_TYPED_LENGTH = 200


def _random_code() -> str:
    groups = []
    for _group in range(_GROUPS):
        groups.append("".join(secrets.choice(_ALPHABET) for _ in range(_GROUP_LENGTH)))
    return "-".join(groups)


def _hash_code(typed: str) -> str:
    """Return a sign-in code's hash, which ignores case, punctuation and misread characters."""
    upper_case = unicodedata.normalize("NFKC", typed[:_MAX_TYPED_LENGTH]).upper()
    letters_and_digits = re.sub(r"[\W_]", "", upper_case)
    return digest(letters_and_digits.translate(_LOOK_ALIKES))


class SignInCodes:
    """Issues a class's sign-in codes and recognises them. The teacher's is issued at the start.

    The codes are written to files in `folder`, to be handed out. `address` is printed with them.
    """

    def __init__(
        self, database: ServerDatabase, folder: Path, pages: PageRenderer, address: str
    ) -> None:
        self._database = database
        self._folder = folder
        self._pages = pages
        self._address = address
        self._hash_by_user = database.sign_in_hashes()
        self._user_by_hash = _inverted(self._hash_by_user)
        self._lock = threading.Lock()
        self.sessions = SessionStore(database)

        for name in (LIST_FILE, PRINTABLE_FILE, TEACHER_FILE):
            make_private(folder / name)  # A folder that was copied may have lost its modes.
        if TEACHER not in self._hash_by_user or not (folder / TEACHER_FILE).exists():
            sign_in_code = _random_code()
            write_atomic(folder / TEACHER_FILE, f"{sign_in_code}\n".encode(), private=True)
            self._activate({TEACHER: sign_in_code})

    def owner(self, sign_in_code: str) -> str | None:
        """Return the user whose sign-in code this is, if anyone's."""
        return self._user_by_hash.get(_hash_code(sign_in_code))

    def issue_missing(self, people: Mapping[str, Person]) -> None:
        """Issue a sign-in code to each of these users who has none."""
        new = {user: person for user, person in people.items() if user not in self._hash_by_user}
        if new:
            self.issue(new)

    def issue(self, people: Mapping[str, Person]) -> dict[str, str]:
        """Give each of these users a new sign-in code, and return the codes by user.

        The files are written first, so that no code is ever valid but known to nobody.
        """
        with self._lock:
            codes = {user: _random_code() for user in people}
            rows = self._rows_to_keep(replaced=people)
            rows += [[person.id, person.name, codes[user]] for user, person in people.items()]

            write_atomic(self._folder / LIST_FILE, as_csv([_LIST_HEADER, *rows]), private=True)
            printable = self._pages.render("web/slips.html", rows=rows, address=self._address)
            write_atomic(self._folder / PRINTABLE_FILE, printable.encode(), private=True)
            self._activate(codes)
        return codes

    def _rows_to_keep(self, replaced: Mapping[str, Person]) -> list[list[str]]:
        """Return the rows of the list file whose codes are valid and are not being replaced."""
        path = self._folder / LIST_FILE
        if not path.exists():
            return []

        replaced_hashes = {self._hash_by_user.get(user) for user in replaced}
        valid_hashes = self._user_by_hash.keys() - replaced_hashes
        width = len(_LIST_HEADER)
        rows = [row[:width] for row in read_sheets(path)[0] if len(row) >= width]
        return [row for row in rows if _hash_code(row[-1]) in valid_hashes]

    def _activate(self, codes: dict[str, str]) -> None:
        """Make these the users' only valid codes, and end the users' sessions."""
        for user, sign_in_code in codes.items():
            sign_in_hash = _hash_code(sign_in_code)
            self._database.save_sign_in_hash(user, sign_in_hash)
            self._hash_by_user[user] = sign_in_hash
        self._user_by_hash = _inverted(self._hash_by_user)

        # This comes last, so that the old code cannot start a session after it.
        for user in codes:
            self.sessions.end_all(user)
            logger.info("Issued a new sign-in code to %s", name_in_log(user))


def _inverted(mapping: dict[str, str]) -> dict[str, str]:
    return {value: key for key, value in mapping.items()}
