"""A result as JUnit XML, for CI."""

from xml.etree.ElementTree import Element, SubElement, tostring

from grader.grading.result import Result
from grader.render.console import escape_controls
from grader.render.terminal import explanation

_TAGS = {"failed": "failure", "error": "error", "timeout": "error", "skipped": "error"}


def render(result: Result) -> bytes:
    tags = [_TAGS.get(case.status) for case in result.cases]
    counts = {"tests": len(tags), "failures": tags.count("failure"), "errors": tags.count("error")}
    totals = {name: str(count) for name, count in counts.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=result.level, skipped="0")
    lead = escape_controls(result.lead.message if result.lead else "")
    for case, tag in zip(result.cases, tags, strict=True):
        test = SubElement(suite, "testcase", name=case.title, classname=result.level)
        if tag:
            SubElement(test, tag, message=lead).text = explanation(result, case)
    SubElement(suite, "system-out").text = escape_controls(result.printed)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
