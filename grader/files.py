"""Helpers for files: decode their text, hash them, list them and write them safely.

Every command loads this module, so libraries are imported only where they are used.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

MB = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
# A byte order mark, and the end-of-file character of DOS.
_END_MARKS = "\ufeff\x1a"


def possible_decodings(raw: bytes) -> list[str]:
    """Return the texts that the bytes may encode, likeliest first: none if they are not text."""
    from charset_normalizer import from_bytes

    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=2, preemptive_behaviour=False)
    texts = [str(match) for match in matches if "utf_8" in match.could_be_from_charset]
    if not texts:
        # The library's ranking misreads short Chinese files, and our users have many of those.
        texts = sorted(map(str, matches), key=lambda text: not looks_like_chinese(text))
    return [re.sub("\r\n?", "\n", text.strip(_END_MARKS)) for text in texts if "\0" not in text]


def decode_text(raw: bytes) -> str:
    """Return the likeliest text of the bytes, or an empty string if they are not text."""
    texts = possible_decodings(raw)
    return texts[0] if texts else ""


def looks_like_chinese(text: str) -> bool:
    """Say whether the text has a Chinese character with no Latin letter beside it.

    Western text in the wrong encoding also gives Chinese characters, but only inside its words.
    """
    return bool(re.search(r"(?<![A-Za-z])[\u4e00-\u9fff](?![A-Za-z])", text))


def digest(*parts: bytes | str) -> str:
    """Return a hash of the parts, in hexadecimal. See `digest_of`."""
    return digest_of(parts)


def digest_of(parts: Iterable[bytes | str]) -> str:
    """Return the SHA-256 of the parts' own SHA-256 hashes, in hexadecimal.

    Digests are stored in results and in releases, so this calculation must never change.
    """
    from hashlib import sha256

    combined = sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else part.encode(errors="replace")
        combined.update(sha256(content).digest())
    return combined.hexdigest()


def files_in(folder: Path) -> list[Path]:
    """Return the folder's files at any depth, sorted, without hidden files and Python's caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def digest_of_files(paths: Iterable[Path]) -> str:
    """Return a digest of the files' contents, taken in the order of their paths."""
    return digest_of(path.read_bytes() for path in sorted(paths))


def natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts level2 before level10."""
    key = []
    for part in re.split(r"(\d+)", name):
        digit_count = len(part) if part.isdecimal() else 0
        key.append((digit_count, part))
    return key


def cache_folder() -> Path:
    """Return the user's folder for files that the grader can make again."""
    from platformdirs import user_cache_path

    return user_cache_path("level-grader", appauthor=False)


def user_folder() -> Path:
    """Return the user's folder for files that the grader must keep."""
    from platformdirs import user_data_path

    return user_data_path("level-grader", appauthor=False)


def write_atomic(path: Path, content: bytes, private: bool = False) -> None:
    """Replace `path` in one step. Only its owner can read a `private` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.grader-partial")
    try:
        if private:
            partial.touch(0o600)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def remove_partial_files(folder: Path) -> None:
    """Delete the unfinished files that `write_atomic` left when its process was killed."""
    for partial in folder.rglob(".*.grader-partial"):
        partial.unlink()
