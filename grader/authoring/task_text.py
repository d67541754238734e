"""Make a level's task.md from what an author has written."""

import re

_HEADING = re.compile(r"(#{1,6})\s")
_TEX_REPLACEMENTS = {
    r"(?m)(?<!\\)%.*": "",
    r"\\problemname\{(.*?)\}": r"# \1",
    r"\\section\*?\{(.*?)\}": r"## \1",
    r"\\(?:emph|textit)\{(.*?)\}": r"*\1*",
    r"\\textbf\{(.*?)\}": r"**\1**",
    r"\\texttt\{(.*?)\}": r"`\1`",
}


def task_text(title: str, paragraphs: list[str]) -> str:
    """Return a task of these paragraphs. It has a title, and no heading with nothing under it."""
    text = "\n\n".join(paragraph.strip() for paragraph in paragraphs).strip()
    if not _HEADING.match(text):
        text = f"# {title}\n\n{text}"
    first_line, *lines = text.split("\n")
    body = re.sub(r"\n{3,}", "\n\n", "\n".join(_without_empty_headings(lines)))
    return f"{first_line}\n{body}".strip() + "\n"


def tex_as_markdown(tex: str) -> str:
    """Return a problem's statement with its headings and emphasis in Markdown."""
    for pattern, replacement in _TEX_REPLACEMENTS.items():
        tex = re.sub(pattern, replacement, tex)
    return tex


def _without_empty_headings(lines: list[str]) -> list[str]:
    kept: list[str] = []
    # The depth of the heading that comes next, if only blank lines come before it. The end is 0.
    next_depth: int | None = 0
    is_in_code = False
    for line in reversed(lines):
        is_in_code ^= line.lstrip().startswith("```")
        heading = None if is_in_code else _HEADING.match(line)
        if heading and next_depth is not None and next_depth <= len(heading[1]):
            continue
        if heading:
            next_depth = len(heading[1])
        elif line.strip(" -*_"):  # A rule is no content.
            next_depth = None
        kept.append(line)
    return kept[::-1]
