"""What goes back to the LMS besides the numbers."""

import json
import zipfile

import pytest

from ..corpus import notebook
from ..support import needs_sandbox, run, slow, write
from .downloads import RIGHT_2, WRONG_2, batch, table

pytestmark = needs_sandbox
GERMAN = """ID,Vollständiger Name,Status,Bewertung,Bestwertung,Bewertung änderbar,Zuletzt,Kommentar
Teilnehmer/in701,Ann Ash,Abgegeben,,"{0}",Ja,-,- gut
Teilnehmer/in702,Bob Birch,Abgegeben,,"{0}",Ja,-,
"""


@slow
@pytest.mark.parametrize(
    ("handed_in", "handed_back"),
    [
        (
            "{name}_{id}_assignsubmission_file/a.py",
            "{name}_{id}_assignsubmission_file_feedback.html",
        ),
        ("{name}_LATE_{id}_9{id}_level2.py", "{name}_{id}_9{id}_feedback.html"),
        (
            "{id}-88 - {name} - Mar 9, 2026 905 PM/a.py",
            "{id}-88 - {name} - Mar 9, 2026 905 PM/feedback.html",
        ),
    ],
)
def test_each_page_is_named_for_its_owner(tmp_path, handed_in, handed_back):
    ann, bob = {"name": "ann", "id": 701}, {"name": "bob", "id": 702}
    files = {handed_in.format(**ann): RIGHT_2, handed_in.format(**bob): WRONG_2}
    write(tmp_path / "class", files | {handed_in.format(name="cy", id=703) + ".rar": "?"})
    batch(tmp_path, expect=1)
    assert "703 cy has no score yet" in run("export", "out", "--feedback", cwd=tmp_path).stderr
    with zipfile.ZipFile(tmp_path / "out/feedback.zip") as pages:
        assert pages.namelist() == [handed_back.format(**ann), handed_back.format(**bob)]
        assert [b"701 ann" in pages.read(name) for name in pages.namelist()] == [True, False]


def test_moodles_worksheet_in_german_gets_scores_comments_and_findings(tmp_path):
    files = {"Ann Ash_701": RIGHT_2, "Bob Birch_702": WRONG_2}
    write(tmp_path / "class", {f"{k}_assignsubmission_file/level2.py": v for k, v in files.items()})
    write(tmp_path, {"out/adjustments.csv": "student_id,change,comment\n702,25,Nearly <b>\n"})
    write(tmp_path, {"de.csv": GERMAN.format("10,00"), "empty.csv": GERMAN.format("")})
    batch(tmp_path)
    run("export", "out", "--to", "moodle", "--worksheet", "de.csv", cwd=tmp_path)
    ann, bob = table(tmp_path / "out/moodle.csv")
    assert (ann["Bewertung"], ann["Kommentar"], bob["Bewertung"]) == ("10,00", "- gut", "2,50")
    assert bob["Kommentar"].startswith("Nearly &lt;b&gt;<br>level2: ")
    done = run("export", "out", "--to", "moodle", "--worksheet", "empty.csv", cwd=tmp_path)
    assert done.returncode == 2 and "maximum" in done.stderr


def test_a_notebooks_written_answers_are_on_its_page(tmp_path, page):
    document = json.loads(notebook(RIGHT_2))
    written = "It is **convex**. <script>alert(1)</script> ![x](http://127.0.0.1/x.png)"
    document["cells"].append({"cell_type": "markdown", "source": written})
    write(tmp_path / "class", {"1001.ipynb": json.dumps(document), "1002.py": RIGHT_2})
    batch(tmp_path)
    page.goto((tmp_path / "out/reports/1001.html").as_uri())
    assert page.inner_text(".written strong") == "convex"
    assert "<script>" in page.locator(".written").last.inner_text()
