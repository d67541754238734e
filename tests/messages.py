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


def in_source():
    found = list(ARGPARSE)
    for path in sorted(ROOT.glob("grader/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_":
                found.append(ast.literal_eval(node.args[0]))
    for path in sorted([*ROOT.glob("templates/**/*.html"), *ROOT.glob("templates/*.txt")]):
        extracted = extract.extract_from_file("jinja2", path, options={"silent": "false"})
        found += [message for _line, message, *_rest in extracted]
    return sorted(set(found))


def catalog():
    with PO.open("rb") as file:
        return pofile.read_po(file)


def compiled(messages):
    stream = io.BytesIO()
    mofile.write_mo(stream, messages)
    return stream.getvalue()


if __name__ == "__main__":
    known, updated = catalog(), Catalog("zh", charset="utf-8", fuzzy=False)
    for text in in_source():
        updated.add(text, known[text].string if text in known else "").flags.clear()
    stream = io.BytesIO()
    pofile.write_po(stream, updated, width=100, omit_header=True)
    PO.write_bytes(
        b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n' + stream.getvalue()
    )
    PO.with_suffix(".mo").write_bytes(compiled(catalog()))
    print(sum(not message.string for message in updated if message.id), "to translate in", PO)
