"""Hash texts, bytes and files. Stores hold these digests, so they must never change.

Every command loads this module, so hashlib is imported only where it is used.
"""

from collections.abc import Iterable
from pathlib import Path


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


def digest_of_files(paths: Iterable[Path]) -> str:
    """Return a digest of the files' contents, taken in the order of their paths."""
    return digest_of(path.read_bytes() for path in sorted(paths))
