"""The codes that people sign in with. Only their hashes are stored."""

import re
import secrets
import threading
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from grader.files import digest, write_atomic
from grader.gradebook.people import Person
from grader.gradebook.spreadsheets import as_csv
from grader.render.html import Pages
from grader.store.private_files import make_private
from grader.store.server_database import ServerDatabase
from grader.store.sessions import SessionStore
from grader.tables import read_sheets

TEACHER = "teacher"
LIST, SHEET, TEACHERS_FILE = "sign-in.csv", "sign-in.html", "teacher-code.txt"
# No two of them look alike. Sixteen make 80 bits.
_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def new_code() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))


def hashed(typed: str) -> str:
    """The same however it was typed or misread."""
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", typed[:200]).upper())
    return digest(plain.translate(str.maketrans("OIL", "011")))


class SignInCodes:
    """`address` is the one to print on the sheet."""

    def __init__(self, lockers: ServerDatabase, folder: Path, pages: Pages, address: str) -> None:
        self._lockers, self._folder, self._pages, self._address = lockers, folder, pages, address
        self._hashes: dict[str, str] = dict(lockers.sql("SELECT * FROM codes"))
        self._owners = {hash: who for who, hash in self._hashes.items()}
        self._lock = threading.Lock()
        self.sessions = SessionStore(lockers)
        for name in (LIST, SHEET, TEACHERS_FILE):
            make_private(folder / name)  # A folder that was copied may have lost its modes.
        if TEACHER not in self._hashes or not (folder / TEACHERS_FILE).exists():
            write_atomic(folder / TEACHERS_FILE, f"{(code := new_code())}\n".encode(), private=True)
            self._store({TEACHER: code})

    def owner(self, code: str) -> str | None:
        return self._owners.get(hashed(code))

    def issue_missing(self, people: Mapping[str, Person]) -> None:
        if new := {who: person for who, person in people.items() if who not in self._hashes}:
            self.issue(new)

    def issue(self, people: Mapping[str, Person]) -> dict[str, str]:
        """Written down before they are stored, so that no code is ever known to nobody."""
        with self._lock:
            codes, path = {who: new_code() for who in people}, self._folder / LIST
            valid = self._owners.keys() - {self._hashes.get(who) for who in people}
            listed = [row[:3] for row in read_sheets(path)[0] if row[2:]] if path.exists() else []
            rows = [row for row in listed if hashed(row[2]) in valid]
            rows += [[person.id, person.name, codes[who]] for who, person in people.items()]
            write_atomic(path, as_csv([["student_id", "name", "code"], *rows]), private=True)
            sheet = self._pages.render("web/slips.html", rows=rows, address=self._address)
            write_atomic(self._folder / SHEET, sheet.encode(), private=True)
            self._store(codes)
        return codes

    def _store(self, codes: dict[str, str]) -> None:
        for who, code in codes.items():
            self._lockers.sql("REPLACE INTO codes VALUES (?,?)", who, hashed(code))
            self._hashes[who] = hashed(code)
        self._owners = {hash: who for who, hash in self._hashes.items()}
        # This comes last, so that the old code cannot start a session after it.
        for who in codes:
            self.sessions.end_all(who)
