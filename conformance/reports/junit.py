"""The report as JUnit XML. It has a failure or an error exactly when the run's exit code is not 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from troth.conformance.engine.results import CheckResult, Report
from troth.conformance.reports.wording import coverage_lines, explanation
from troth.contract.terminal import printable


def as_junit(report: Report) -> str:
    suite = Element("testsuite", name=f"troth {report.contract}", time=str(report.seconds), timestamp=report.date)
    properties = SubElement(suite, "properties")
    about = {"target": report.target, "seed": str(report.seed), "command": report.command, "verdict": report.verdict}
    for name, value in about.items():
        SubElement(properties, "property", name=name, value=printable(value))
    for result in report.checks:
        _add_check(suite, report, result)
    if report.stopped or report.checked_nothing:
        _add_case(suite, "run", "finished").append(
            Element("error", message=printable(report.stopped or report.verdict))
        )
    for guarantee in report.unchecked if report.strict else ():
        _add_case(suite, guarantee, "checked").append(Element("failure", message="every check of it was skipped"))
    SubElement(suite, "system-out").text = "\n".join(coverage_lines(report))

    for attribute, tag in {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_case(suite: Element, group: str, name: str, seconds: float = 0) -> Element:
    return SubElement(suite, "testcase", classname=group, name=printable(name), time=str(seconds))


def _add_check(suite: Element, report: Report, result: CheckResult) -> None:
    case = _add_case(suite, result.guarantee, result.name, result.seconds)
    details = "\n".join(explanation(result))
    if objection := report.objection_to(result):
        SubElement(case, "failure", message=printable(objection)).text = details
    elif result.status == "warn":
        SubElement(case, "system-out").text = f"Warning\n{details}"
    elif result.status != "pass":
        known = "a known failure: " if result.status == "fail" else ""
        SubElement(case, "skipped", message=printable(known + result.message))
