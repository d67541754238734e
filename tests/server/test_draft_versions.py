"""Every text that a student has saved can be got back, exactly, and by nobody else."""

import random
import re

import pytest

from grader.store import draft_versions
from grader.store.draft_versions import DraftVersions
from grader.store.server_database import open_server_database
from grader.submission.notebook_as_text import notebook_to_text, source_to_text, text_to_notebook
from grader.submission.reading import read_source

from ..corpus import notebook
from ..support import needs_sandbox

STUB = "def double(n):\n\n    # begin\n    pass\n\n    # end\n"
WITH_MAGICS = notebook(
    "%%writefile tools.py\ndef twice(n):\n    return 2 * n",
    "%time x = 1\nfrom tools import twice as double",
)


@pytest.fixture
def versions(tmp_path):
    with open_server_database(tmp_path) as database:
        yield DraftVersions(database, "ann")


def texts_of(versions):
    return [versions.text("one", version.id) for version in versions.newest_first("one")]


def is_within(text, other):
    remaining = iter(other)
    return all(character in remaining for character in text)


@pytest.mark.parametrize("seed", range(3))
def test_merging_versions_loses_no_character(versions, seed):
    generator = random.Random(seed)
    text, typed, kept = STUB, [], []
    for _step in range(150):
        start = generator.randrange(len(text) + 1)
        end = start + generator.choice([0, 0, 0, 1, 30])
        text = text[:start] + generator.choice(["a", "两", "\n", "", "    pass\n"]) + text[end:]
        kind = "kept" if generator.random() < 0.1 else "typed"
        versions.add("one", text, STUB, kind)
        if text.strip() and text != STUB:
            (kept if kind == "kept" else typed).append(text)

    stored = texts_of(versions)
    assert set(kept) <= set(stored) <= {*typed, *kept} and len(stored) < 100
    assert all(any(is_within(text, other) for other in stored) for text in typed)


def test_past_the_limit_only_the_oldest_versions_go(versions, monkeypatch):
    monkeypatch.setattr(draft_versions, "MAX_VERSIONS_MB", 0.001)
    texts = [f"x = {number}" for number in range(30)]
    for text in texts:
        versions.add("one", text, STUB, "kept")
    stored = texts_of(versions)
    assert 3 < len(stored) < 15 and stored == texts[::-1][: len(stored)]


@needs_sandbox
def test_a_refused_save_is_a_version_that_only_its_owner_reads(serve):
    served = serve()
    ann, bob = served.codes["01"], served.codes["02"]
    for text, status in [("# first", 200), ("# <i>second", 409)]:
        assert served.ask("/api/levels/1/draft", ann, {"code": text}, "PUT").status == status
    html = served.ask("/api/levels/1/history", ann, {"code": "# first"}).json["html"]
    assert "<del># first</del><ins># &lt;i&gt;second</ins>" in html

    path = f"/api/levels/1/versions/{re.search('data-version=.([0-9]+)', html)[1]}"
    assert served.ask(path, ann).json["code"] == "# <i>second"
    assert served.ask(path, bob).status == 404


@needs_sandbox
def test_history_comes_in_pages_and_the_first_has_the_attempt_that_counts(serve):
    served = serve()
    ann = served.codes["01"]
    served.evaluate(ann, 1, "def double(n): return n + n")
    for number in range(30):
        served.ask("/api/levels/1/versions", ann, {"code": f"x = {number}"})
    first, second = (
        served.ask(f"/api/levels/1/history?start={start}", ann, {"code": ""}).json["html"]
        for start in (0, 20)
    )
    assert "← counts" in first and 'data-start="20"' in first
    assert "← counts" not in second and "data-start" not in second
    assert (first + second).count("data-version") == 30


@needs_sandbox
def test_a_notebook_attempt_comes_back_as_it_was_typed(serve):
    served = serve()
    ann = served.codes["01"]
    text = notebook_to_text(WITH_MAGICS) + "\n\n"
    assert served.evaluate(ann, 1, text).json["score"] == 100
    assert served.ask("/api/attempts/1/code", ann).json["code"] == text
    assert served.ask("/api/attempts/1", ann).json["code"] == text

    # Of a notebook from a download, only the cells as they were run are stored.
    from_download = source_to_text(read_source("a.ipynb", WITH_MAGICS.encode()))
    assert served.evaluate(ann, 1, from_download).json["score"] == 100


def test_a_text_cell_may_look_like_the_start_of_a_cell():
    text = "# %% [notebook]\n# %% [markdown]\n# Two spaces  \n#%%\n# end\n"
    assert notebook_to_text(text_to_notebook(text)) == text


@needs_sandbox
def test_a_large_upload_holds_up_no_other_request(serve):
    served = serve()
    ann = served.codes["01"]
    large = notebook("x = 1") + " " * (17 << 20)
    assert (
        "x = 1" in served.ask("/api/levels/1/upload?name=a.ipynb", ann, large.encode()).json["code"]
    )
    assert served.ask("/api/levels/1/draft", ann, {"code": "x = 1"}, "PUT").status == 200
