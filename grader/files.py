"""Reading text as people save it, and writing files without leaving half of one.

Every command loads this, so the libraries are imported where they are used.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

MB = 1 << 20


def possible_decodings(raw: bytes) -> list[str]:
    """What the bytes may say, likeliest first. Empty if they are not text."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "gb18030", "cp1252"]
    matches = from_bytes(raw, cp_isolation=encodings, threshold=2, preemptive_behaviour=False)
    # The library's ranking misreads a short Chinese file, which is what our users have.
    texts = [str(m) for m in matches if "utf_8" in m.could_be_from_charset] or sorted(
        map(str, matches), key=lambda text: not reads_as_chinese(text)
    )
    return [re.sub("\r\n?", "\n", text.strip("\ufeff\x1a")) for text in texts if "\0" not in text]


def decode_text(raw: bytes) -> str:
    return next(iter(possible_decodings(raw)), "")


def reads_as_chinese(text: str) -> bool:
    """Western bytes that are misread give Chinese characters only in the midst of a word."""
    return bool(re.search(r"(?<![A-Za-z])[\u4e00-\u9fff](?![A-Za-z])", text))


def digest(*parts: bytes | str) -> str:
    return digest_of(parts)


def digest_of(parts: Iterable[bytes | str]) -> str:
    from hashlib import sha256

    encoded = (p if isinstance(p, bytes) else p.encode(errors="replace") for p in parts)
    return sha256(b"".join(sha256(part).digest() for part in encoded)).hexdigest()


def files_in(folder: Path) -> list[Path]:
    """At any depth, less hidden files and Python's caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def fingerprint_of(paths: Iterable[Path]) -> str:
    return digest_of(path.read_bytes() for path in sorted(paths))


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts level2 before level10."""
    return [(len(p), p) if p.isdecimal() else (0, p) for p in re.split(r"(\d+)", name)]


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("level-grader", appauthor=False)


def user_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("level-grader", appauthor=False)


def write_atomic(path: Path, content: bytes, private: bool = False) -> None:
    """Replace `path` in one step. A `private` file is for its owner alone."""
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
    """Those that a killed process left behind."""
    for partial in folder.rglob(".*.grader-partial"):
        partial.unlink()
