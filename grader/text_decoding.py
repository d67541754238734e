"""Turn the bytes of a file, in whichever encoding it was saved, into text."""

import re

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
