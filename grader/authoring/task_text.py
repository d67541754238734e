"""Make a level's task.md from what an author has written."""

import re

from grader.course.empty_headings import without_empty_headings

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
    if not re.match(r"#+\s", text):
        text = f"# {title}\n\n{text}"
    return re.sub(r"\n{3,}", "\n\n", without_empty_headings(text)).strip() + "\n"


def tex_as_markdown(tex: str) -> str:
    """Return a problem's statement with its headings and emphasis in Markdown."""
    for pattern, replacement in _TEX_REPLACEMENTS.items():
        tex = re.sub(pattern, replacement, tex)
    return tex
