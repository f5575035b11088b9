"""How much a violation costs the server's users, and what they must do to meet it."""

from troth.conformance.checks.registry import Check, Phase
from troth.conformance.engine.results import Harm
from troth.conformance.findings import Finding, Sign, Violation

_BY_GUARANTEE: dict[str, tuple[Harm, str]] = {
    "state": ("data", "ordinary calls, one at a time"),
    "revision": ("data", "two callers who saw the same state"),
    "idempotency": ("data", "a request that is sent again"),
    "immutability": ("data", "an update of a field that is fixed"),
    "atomicity": ("data", "a batch with one bad item"),
    "concurrency": ("data", "calls that overlap, as an agent's parallel calls do"),
    "durability": ("data", "a crash"),
    "annotations": ("data", "a client that approves or retries by the tool's hints"),
    "cursor": ("answers", "reading page by page"),
    "delivery": ("answers", "waiting for new items"),
    "protocol": ("form", ""),
    "errors": ("form", ""),
    "input": ("form", ""),
}
_BY_SIGN: dict[Sign, Harm] = {
    Sign.READ_BACK: "data",
    Sign.UNREADABLE: "data",
    Sign.CRASH: "answers",
    Sign.VALID_REFUSED: "answers",
    Sign.STALE_READ: "answers",
    Sign.RESULT_FORM: "form",
    Sign.ERROR_FORM: "form",
    Sign.WRONG_ERROR: "form",
}


def harm_of(check: Check, finding: Finding) -> tuple[Harm, str]:
    """The second part is empty unless data or answers are at stake."""
    if check.phase is Phase.REVIEW or not isinstance(finding, Violation):
        return "form", ""
    # A scenario may name a guarantee of its own.
    harm, met_by = _BY_GUARANTEE.get(finding.guarantee or check.guarantee, ("data", ""))
    harm = _BY_SIGN.get(finding.symptom.sign, harm) if finding.symptom else harm
    harm = "answers" if finding.loses_nothing and harm == "data" else harm
    met_by = met_by if finding.guarantee else check.met_by or met_by
    return harm, "" if harm == "form" else met_by or "the calls below"
