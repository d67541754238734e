"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}


class Page(HTMLParser):
    """The links and anchors of a Markdown file. It is rendered first, so that code has none."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.links: list[str] = []
        self.anchors: set[str] = set()
        self._text = ""
        self._uses: Counter[str] = Counter()
        self.feed(MarkdownIt().enable("table").render(path.read_text("utf-8")))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in HEADING_TAGS:
            self._text = ""
        for name, value in attrs:
            if value and name in ("href", "src"):
                self.links.append(value)
            if value and name in ("id", "name"):
                self.anchors.add(value)

    def handle_data(self, data: str) -> None:
        self._text += data

    def handle_endtag(self, tag: str) -> None:
        """Give a heading the anchor that GitHub gives it. A repeated heading gets a number."""
        if tag not in HEADING_TAGS:
            return
        anchor = re.sub(r"[^\w -]", "", self._text.lower()).replace(" ", "-")
        earlier_uses = self._uses[anchor]
        self._uses[anchor] += 1
        if earlier_uses:
            anchor += f"-{earlier_uses}"
        self.anchors.add(anchor)


@cache
def read_page(path: Path) -> Page:
    """Parse each page once, however many links lead to it."""
    return Page(path)


def resolves(link: str, page: Path) -> bool:
    """Say whether a link's file and heading exist. A link to another site is not followed."""
    address = urlsplit(link)
    if address.scheme or address.netloc:
        return True
    target = page
    if address.path:
        target = (page.parent / unquote(address.path)).resolve()
    if not target.exists():
        return False
    if address.fragment and target.suffix == ".md":
        return unquote(address.fragment) in read_page(target).anchors
    return True


def broken_links(page: Path) -> list[str]:
    return [unquote(link) for link in read_page(page).links if not resolves(link, page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_missing_files_and_headings_are_found(tmp_path):
    other = "# Moodle's `ID`, again\n\n## 第一步：评测\n\n## Same\n\n## Same\n\n```\n# Code\n```\n"
    (tmp_path / "other.md").write_text(other, "utf-8")
    working = ["other.md", "other.md#moodles-id-again", "other.md#第一步评测", "other.md#same-1"]
    working += ["#top", "https://example.org/absent.md"]
    broken = ["absent.md", "other.md#code", "other.md#same-2", "#same", "other.md#第二步"]
    lines = ["# Top", "`[in code](ignored.md)`"]
    lines += [f"[two\nlines]({link})" for link in working + broken]
    lines += ["![picture](absent.png)", '<img src="absent.svg">']
    page = tmp_path / "page.md"
    page.write_text("\n\n".join(lines), "utf-8")

    assert broken_links(page) == [*broken, "absent.png", "absent.svg"]
