"""The codes that people sign in with. The database holds only their hashes."""

import re
import secrets
import threading
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

from grader.digests import digest
from grader.errors import GraderError
from grader.files import write_atomic
from grader.gradebook.people import Person
from grader.gradebook.spreadsheets import as_csv
from grader.logs import RepeatedTaskLog, get_logger
from grader.render.html import PageRenderer
from grader.server.log_names import name_in_log
from grader.server.roles import TEACHER
from grader.store.private_files import make_private
from grader.store.server_database import ServerDatabase
from grader.store.sessions import SessionStore
from grader.tables import read_sheets

logger = get_logger(__name__)

LIST_FILE = "sign-in.csv"
PRINTABLE_FILE = "sign-in.html"
TEACHER_FILE = "teacher-code.txt"
LIST_HEADER = ["student_id", "name", "code"]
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
        self,
        database: ServerDatabase,
        folder: Path,
        pages: Callable[[], PageRenderer],
        address: str,
    ) -> None:
        self._database = database
        self._folder = folder
        self._pages = pages
        self._address = address
        self._hash_by_user = database.sign_in_hashes()
        self._user_by_hash = {code_hash: user for user, code_hash in self._hash_by_user.items()}
        self._lock = threading.RLock()
        # The students as the files last named them.
        self._people: Mapping[str, Person] = {}
        self._files_log = RepeatedTaskLog(logger, "Writing the sign-in codes")
        self.sessions = SessionStore(database)

        for name in (LIST_FILE, PRINTABLE_FILE, TEACHER_FILE):
            make_private(folder / name)  # A folder that was copied may have lost its modes.
        if TEACHER not in self._hash_by_user or not (folder / TEACHER_FILE).exists():
            sign_in_code = _random_code()
            write_atomic(folder / TEACHER_FILE, f"{sign_in_code}\n".encode(), private=True)
            self.set_hash(TEACHER, _hash_code(sign_in_code), "the teacher")

    def owner(self, sign_in_code: str) -> str | None:
        """Return the user whose sign-in code this is, if anyone's."""
        return self._user_by_hash.get(_hash_code(sign_in_code))

    def update(self, people: Mapping[str, Person]) -> None:
        """Issue a code to each of these users who has none, and write their present names."""
        with self._lock:
            if people == self._people:
                return
            new = {user: one for user, one in people.items() if user not in self._hash_by_user}
            previous = self._people
            self._people = people
            try:
                if new or (self._folder / LIST_FILE).exists():
                    self.issue(new)
            except (OSError, GraderError) as error:  # It may be open in Excel, so try again later.
                self._people = previous
                self._files_log.failed(error)
            else:
                self._files_log.succeeded()

    def issue(self, people: Mapping[str, Person]) -> dict[str, str]:
        """Give each of these users a new sign-in code, and return the codes by user.

        The files are written first, so that no code is ever valid but known to nobody.
        """
        with self._lock:
            codes = {user: _random_code() for user in people}
            rows_by_user = self._listed_rows()
            for user, person in people.items():
                rows_by_user[user] = [person.id, person.name, codes[user]]
            rows = list(rows_by_user.values())

            write_atomic(self._folder / LIST_FILE, as_csv([LIST_HEADER, *rows]), private=True)
            slips = [row for user, row in rows_by_user.items() if user in self._people]
            printable = self._pages().render("web/slips.html", rows=slips, address=self._address)
            write_atomic(self._folder / PRINTABLE_FILE, printable.encode(), private=True)
            for user, person in people.items():
                self.set_hash(user, _hash_code(codes[user]), name_in_log(person))
        return codes

    def issue_unlisted(self, user: str, name: str) -> str:
        """Give an assistant a new code, and return it. It is in no file that students may get."""
        sign_in_code = _random_code()
        self.set_hash(user, _hash_code(sign_in_code), name)
        return sign_in_code

    def listed(self) -> list[list[str]]:
        """Return the id, name and code of each student whose code is still in the list file."""
        with self._lock:
            return [row for user, row in self._listed_rows().items() if user in self._people]

    def hash_of(self, user: str) -> str:
        """Return the hash of a user's code, or an empty text if they have none."""
        return self._hash_by_user.get(user, "")

    def _listed_rows(self) -> dict[str, list[str]]:
        """Return the list file's rows whose codes are valid, by user, with the present names.

        A dropped student's row stays, since their code works again if they come back.
        """
        path = self._folder / LIST_FILE
        if not path.exists():
            return {}
        rows = {}
        for row in read_sheets(path)[0]:
            user = len(row) >= len(LIST_HEADER) and self.owner(row[2])
            if user:
                person = self._people.get(user)
                rows[user] = [person.id, person.name, row[2]] if person else row[:3]
        return rows

    def set_hash(self, user: str, sign_in_hash: str, name: str) -> None:
        """Make the code with this hash a user's only one, and end their sessions.

        `name` is for the server's log.
        """
        with self._lock:
            self._database.save_sign_in_hash(user, sign_in_hash)
            self._user_by_hash.pop(self.hash_of(user), None)
            self._hash_by_user[user] = sign_in_hash
            self._user_by_hash[sign_in_hash] = user
            # This comes last, so that the old code cannot start a session after it.
            self.sessions.end_all(user)
        logger.info("Issued a new sign-in code to %s", name)
