"""Render a result as JUnit XML, which CI systems read."""

from xml.etree.ElementTree import Element, SubElement, tostring

from grader.grading.result import CaseResult, Result
from grader.render.console import escape_controls
from grader.render.terminal import explain_failure, question_waits

# A case that passed gets no such element.
_TAG_BY_STATUS = {"failed": "failure", "error": "error", "timeout": "error", "skipped": "error"}


def render(result: Result) -> bytes:
    """Return an XML document with one test suite for the level, and a test for each case."""
    tags = [_tag(case) for case in result.cases]
    totals = {
        "tests": str(len(tags)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
    }
    root = Element("testsuites", totals)
    skipped = str(tags.count("skipped"))
    suite = SubElement(root, "testsuite", totals, name=result.level, skipped=skipped)

    message = escape_controls(result.lead.message) if result.lead else ""
    for case, tag in zip(result.cases, tags, strict=True):
        test = SubElement(suite, "testcase", name=case.title, classname=result.level)
        if case.status == "unmarked":
            SubElement(test, "skipped", message=question_waits(case))
        elif tag:
            problem = SubElement(test, tag, message=message)
            problem.text = explain_failure(result, case)

    output = SubElement(suite, "system-out")
    output.text = escape_controls(result.printed)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _tag(case: CaseResult) -> str | None:
    """Return the element that a case gets. What has cost no points must not fail a build."""
    if case.status == "unmarked" or (case.status != "passed" and not case.max_score):
        return "skipped"
    return _TAG_BY_STATUS.get(case.status)
