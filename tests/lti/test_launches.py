"""Deep linking, and the page that a link leads to."""

import pytest

from ..server.staff import text_of, value_of
from ..support import needs_sandbox
from .connected import CLAIM, MOODLE, OBSERVER, Tool, claims_of
from .lms import Lms, needs_edx

pytestmark = [needs_edx, needs_sandbox]

DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    with Lms() as lms, Tool(tmp_path_factory.mktemp("class"), lms) as tool:
        tool.second = tool.assign("Second <b>", "level2", **{"weight-level2": "2.5"})
        tool.later = tool.assign("Later", "level3", opens="2099-01-01 08:00")
        tool.draft = tool.assign("Draft", "level4")
        lms.set_user("ann", name="Ann Ash", number="01")
        lms.set_user("bob", name="Bob Birch", number="02")
        tool.register()
        tool.connect()
        yield tool


def add_links(tool, *assignment_ids, changes=None):
    """Choose assignments as the teacher. Return the new links, by their numbers."""
    before = len(tool.lms.links)
    tess = tool.launch("tess", "choose", changes)
    tess.return_to_lms(tess.choose(*assignment_ids))
    assert tess.who is None
    return dict(enumerate(tool.lms.links[before:], start=before + 1))


def settings(address, **others):
    return {f"{DEEP_LINKING}deep_linking_settings": {"deep_link_return_url": address, **others}}


def test_each_chosen_assignment_gets_a_link_and_a_column(tool):
    links = add_links(tool, tool.first, tool.second)
    assert [link["title"] for link in links.values()] == ["First", "Second <b>"]
    assert [link["column"]["scoreMaximum"] for link in links.values()] == [100, 250]
    paths = [tool.launch("ann", number).page.url.path for number in links]
    assert paths == ["/levels/level1", "/levels/level2"]

    tess = tool.launch("tess", max(links))
    assert tess.page.url.raw_path.decode() == f"/teacher/?assignment={tool.second}"
    page = tool.launch("tess", "choose").page
    assert "Second <b> 250 points · has a link already" in text_of(page)


def test_moodle_gets_a_column_of_at_most_100_points(tool):
    (link,) = add_links(tool, tool.second, changes=MOODLE).values()
    assert link["column"]["scoreMaximum"] == 100


def test_an_lms_that_takes_one_link_gets_one(tool):
    tess = tool.launch("tess", "choose", settings(f"{tool.lms.address}/chosen"))
    assert 'type="checkbox"' not in tess.page.text
    assert "Choose an assignment" in text_of(tess.choose())
    claims = claims_of(value_of(tess.choose(tool.first, tool.second), "JWT"))
    assert [item["title"] for item in claims[f"{DEEP_LINKING}content_items"]] == ["First"]


def test_the_choice_goes_only_to_the_registered_lms(tool, stub):
    tess = tool.launch("tess", "choose", settings(f"{stub.address}/chosen"))
    assert f"{stub.address}, which is not one of its registered" in tess.refusal()


@pytest.mark.parametrize(("sub", "link"), [("ann", "choose"), ("ann", 1), ("tess", 1)])
def test_only_a_teachers_deep_linking_can_choose(tool, sub, link):
    visitor = tool.visitor()
    entrance = visitor.post_launch(visitor.begin(sub, link))
    ticket = entrance.headers["Location"].removeprefix("/lti/enter/")
    visitor.page = visitor.post("/lti/choose", data={"ticket": ticket, "assignment": tool.first})
    assert "Only the course's teachers" in visitor.refusal()


def test_a_student_is_not_shown_the_choices(tool):
    assert "Only the course's teachers" in tool.launch("ann", "choose").refusal()


def test_a_renamed_assignment_keeps_its_link(tool):
    (link,) = add_links(tool, tool.draft)
    path = f"/teacher/assignments/{tool.draft}"
    stamp = value_of(tool.teacher.get(path), "stamp")
    tool.teacher.accept(tool.teacher.post(path, name="Final", levels="level4", stamp=stamp))
    assert tool.launch("ann", link).page.url.path == "/levels/level4"


def test_a_link_that_was_typed_or_copied_goes_by_its_name(tool):
    typed = {"assignment": "second <B>"}
    copied = typed | {"assignment_id": f"0123456789ab-{tool.first}"}
    for custom in (typed, copied):
        assert tool.launch("ann", tool.lms.add_link(custom)).page.url.path == "/levels/level2"


def test_a_link_to_an_unknown_assignment_names_it(tool):
    link = tool.lms.add_link({"assignment": "<i>Ninth"})
    assert "assignment “<i>Ninth”, which the class does not" in tool.launch("ann", link).refusal()
    assert tool.launch("tess", link).who == "teacher"
    assert "names no assignment of the class" in text_of(tool.page())


def test_a_link_does_not_open_an_assignment_early(tool):
    (link,) = add_links(tool, tool.later)
    ann = tool.launch("ann", link)
    assert (ann.page.status_code, ann.page.url.path) == (200, "/assignments")
    assert ann.get("/api/levels/level3/stub").status_code in (403, 404)


def test_a_launch_ends_the_last_persons_session(tool):
    browser = tool.launch("ann")
    copy = tool.visitor()
    copy.cookies.update(browser.cookies)
    assert copy.who == "01 Ann Ash"
    browser.launch("bob", tool.link)
    assert (browser.who, copy.who) == ("02 Bob Birch", None)

    tool.lms.set_user("olga", OBSERVER)
    browser.launch("olga", tool.link)
    assert "role" in browser.refusal()


def test_a_teacher_who_is_sent_as_a_student_is_not_put_on_the_roster(tool):
    tess = tool.launch("tess", changes={f"{CLAIM}roles": ["Learner"]})
    assert "You teach this course" in tess.refusal()
    assert tool.roster().keys() == {"01", "02"}
