"""A result as JUnit XML, for CI."""

from xml.etree.ElementTree import Element, SubElement, tostring

from grader.exam import Exam
from grader.render.console import inert, without_colour
from grader.render.terminal import explanation
from grader.result import Result

_TAGS = {"failed": "failure", "error": "error", "timeout": "error", "skipped": "error"}


def render(exam: Exam, result: Result) -> bytes:
    tags = [_TAGS.get(case.status) for case in result.cases]
    counts = {"tests": len(tags), "failures": tags.count("failure"), "errors": tags.count("error")}
    totals = {name: str(count) for name, count in counts.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=result.level, skipped="0")
    for index, (case, tag) in enumerate(zip(result.cases, tags, strict=True)):
        test = SubElement(suite, "testcase", name=case.title, classname=result.level)
        if tag:
            problem = SubElement(
                test, tag, message=inert(result.lead.message if result.lead else "")
            )
            problem.text = without_colour(explanation(exam, result, index))
    SubElement(suite, "system-out").text = inert(result.details.printed)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
