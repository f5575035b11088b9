"""What is left of a violation where the contract's `lenient` promises less."""

from troth.conformance.engine.harm import harm_of
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Caution, Crowded, Finding, Violation


def with_leniency(planned: Planned, finding: Finding, said: str = "") -> Finding:
    """`said` is the text of the latest refusal, if it may be shown."""
    if not isinstance(finding, Violation):
        return finding
    if finding.refused and not planned.subject.is_held_to_its_schema:
        if finding.refused == "write":
            remedy = "say in its schema or its `pinned` what the tool needs"
            return Crowded(
                f"the server refused a write that the check needs, with {said or finding.actual}", remedy=remedy
            )
        if finding.loses_nothing:
            return Caution("A read was refused because other calls overlapped it.", finding.expected, finding.actual)
    if "form" in planned.subject.contract.lenient and harm_of(planned.check, finding)[0] == "form":
        return Caution(finding.message, finding.expected, finding.actual)
    return finding
