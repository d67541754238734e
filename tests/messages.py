"""Keep the Chinese catalog in step with the source: `python -m tests.messages`."""

import ast
import io

from babel.messages import Catalog, extract, mofile, pofile

from .corpus import ROOT

PO = ROOT / "grader/locale/zh/LC_MESSAGES/grader.po"
# Those of argparse's own messages that our users meet.
ARGPARSE = [
    "usage: ",
    "options",
    "positional arguments",
    "show this help message and exit",
    "the following arguments are required: %s",
    "expected one argument",
    "invalid choice: %(value)r (choose from %(choices)s)",
]
# A phrase that these make may be in a user's store. Its entry has the comment STORED, and stays in
# the catalog after the source has changed, so that an old result is still shown in Chinese.
MAKE_STORED_PHRASES = (
    "diagnosis",
    "gradebook",
    "grading",
    "jobs",
    "lms",
    "lti",
    "pipeline.py",
    "store",
    "submission",
    "term",
)
STORED = "stored"


def translation_calls():
    """Yield each call of `_` or `phrase` in the engine, with the part that it is in."""
    engine = ROOT / "grader"
    for path in sorted(engine.rglob("*.py")):
        if path.name == "i18n.py":
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(ast.Name("_" | "phrase")):
                    yield path.relative_to(engine).parts[0], node


def in_source():
    """Map each English message to whether it may be stored."""
    found = dict.fromkeys(ARGPARSE, False)
    for path in [*ROOT.glob("templates/**/*.html"), *ROOT.glob("templates/*.txt")]:
        extracted = extract.extract_from_file("jinja2", path, options={"silent": "false"})
        for _line, english, *_rest in extracted:
            found[english] = False
    for part, call in translation_calls():
        english = ast.literal_eval(call.args[0])
        is_stored = call.func.id == "phrase" and part in MAKE_STORED_PHRASES
        found[english] = found.get(english) or is_stored
    return found


def catalog():
    with PO.open("rb") as file:
        return pofile.read_po(file)


def wanted_messages():
    """Like `in_source`, with the stored messages that the source no longer has."""
    stored = [message.id for message in catalog() if STORED in message.auto_comments]
    return in_source() | dict.fromkeys(stored, True)


def update():
    known = catalog()
    updated = Catalog("zh", charset="utf-8", fuzzy=False)
    for english, is_stored in sorted(wanted_messages().items()):
        chinese = known[english].string if english in known else ""
        comments = [STORED] if is_stored else []
        updated.add(english, chinese, auto_comments=comments).flags.clear()

    stream = io.BytesIO()
    pofile.write_po(stream, updated, width=100, omit_header=True)
    header = b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n'
    PO.write_bytes(header + stream.getvalue())
    with PO.with_suffix(".mo").open("wb") as file:
        mofile.write_mo(file, catalog())
    print(sum(not message.string for message in updated if message.id), "to translate in", PO)


if __name__ == "__main__":
    update()
