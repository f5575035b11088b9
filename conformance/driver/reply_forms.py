"""Look at the form of every reply in a run, and keep the first that is wrong in each way."""

from collections.abc import Iterator
from contextlib import contextmanager

from troth.conformance.findings import NotApplicable, Sign, Symptom, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.contract.documents.explain import schema_problems
from troth.contract.documents.schema import Schema, declared_part
from troth.contract.documents.values import same


class ReplyValidator:
    def __init__(self) -> None:
        self._is_paused = False
        self._seen: set[tuple[str, bool]] = set()
        self._first_wrong: dict[tuple[str, bool], tuple[Call, Violation]] = {}

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def observe(self, call: Call) -> None:
        if self._is_paused:
            return
        kind = (call.tool.name, call.ok)
        self._seen.add(kind)
        if kind not in self._first_wrong and (violation := wrong_form(call)):
            self._first_wrong[kind] = (call, violation)

    def first_wrong(self, tool: str, *, ok: bool) -> tuple[Call, Violation] | None:
        """Among the tool's results, or among its refusals. Raises Undecided if there were none."""
        if (tool, ok) in self._seen:
            return self._first_wrong.get((tool, ok))
        if (tool, True) in self._seen:
            raise NotApplicable("no call was refused in this run")
        raise Undecided(f"no call was {'answered' if ok else 'refused'} in this run", remedy="run more of its checks")


def wrong_form(call: Call) -> Violation | None:
    errors, output = call.errors, call.form.output
    if call.ok:
        return (_outside(output, call, "result") or _disagreement(call)) if output.file else None
    forms = {"result": "result" in call.response, "rpc": call.rpc_error is not None}
    if not (forms[errors.form] if errors.form else any(forms.values())) or (errors.has_codes and call.code is None):
        words = {"result": "a result with isError", "rpc": "a JSON-RPC error"}.get(errors.form or "", "an error")
        expected = f"{words} and a code" if errors.has_codes else words
        symptom = Symptom(Sign.ERROR_FORM, "no code")
        return Violation("A refusal is not in the contract's form.", expected, call.summary, symptom=symptom)
    if forms["result"] and not (call.is_flagged or call.is_refused_in_success):
        symptom = Symptom(Sign.ERROR_FORM, "no flag")
        return Violation("A refusal is not marked as an error.", "isError: true", "no isError", symptom=symptom)
    return _outside(errors.schema, call, "error") if errors.has_schema else None


def _outside(schema: Schema, call: Call, what: str) -> Violation | None:
    if call.body is None:
        return Violation(f"The {what} holds no JSON object.", "JSON as structuredContent or text", "neither")
    if problem := next(schema_problems(schema, call.body, first_only=True), None):
        message = f"The {what} is outside its schema."
        symptom = Symptom(Sign.RESULT_FORM if call.ok else Sign.ERROR_FORM, str(problem))
        return Violation(message, f"a body that fits {schema.file}", str(problem), symptom=symptom)
    return None


def _disagreement(call: Call) -> Violation | None:
    text = call.text_body
    if (
        not isinstance(text, dict)
        or not isinstance(call.body, dict)
        or call.form.text
        or text == call.body
        or same(declared_part(call.form.output.document, text), call.declared)
    ):
        return None
    return Violation("The text and the structured content differ.", "the same JSON in both", "two different bodies")
