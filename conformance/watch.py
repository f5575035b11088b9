"""Look at the form of every reply in a run, and keep the first that is wrong in each way."""

from collections.abc import Iterator
from contextlib import contextmanager

from troth.conformance.calls import Call
from troth.conformance.findings import Breach, Undecided
from troth.contract.documents.explain import schema_problems
from troth.contract.documents.schema import Schema, declared_part
from troth.contract.documents.values import same
from troth.contract.format.manifest import Tool


class Watch:
    def __init__(self) -> None:
        self._looking = True
        self._seen: set[tuple[str, bool]] = set()
        self._first_wrong: dict[tuple[str, bool], tuple[Call, Breach]] = {}

    @contextmanager
    def looking_away(self) -> Iterator[None]:
        self._looking = False
        try:
            yield
        finally:
            self._looking = True

    def observe(self, call: Call) -> None:
        if not self._looking:
            return
        kind = (call.tool.name, call.ok)
        self._seen.add(kind)
        if kind not in self._first_wrong and (breach := wrong_form(call)):
            self._first_wrong[kind] = (call, breach)

    def assert_well_formed(self, tool: Tool, trail: list[Call], *, ok: bool) -> None:
        if (tool.name, ok) not in self._seen:
            raise Undecided(f"no call was {'answered' if ok else 'refused'} in this run")
        if found := self._first_wrong.get((tool.name, ok)):
            trail.append(found[0])
            raise found[1]


def wrong_form(call: Call) -> Breach | None:
    errors = call.errors
    if call.ok:
        return (_outside(call.tool.output, call, "result") or _disagreement(call)) if call.tool.output.file else None
    forms = {"result": "result" in call.response, "rpc": call.rpc_error is not None}
    if not (forms[errors.form] if errors.form else any(forms.values())) or (errors.has_codes and call.code is None):
        words = {"result": "a result with isError", "rpc": "a JSON-RPC error"}.get(errors.form or "", "an error")
        expected = f"{words} and a code at {errors.code}" if errors.has_codes else words
        return Breach("A refusal is not in the contract's form.", expected, call.outcome, cause="error form")
    if forms["result"] and not call.is_flagged:
        return Breach("A refusal is not marked as an error.", "isError: true", "no isError", cause="error flag")
    return _outside(errors.schema, call, "error") if errors.has_schema else None


def _outside(schema: Schema, call: Call, what: str) -> Breach | None:
    if call.body is None:
        return Breach(f"The {what} holds no JSON object.", "JSON as structuredContent or text", "neither")
    if problem := next(schema_problems(schema, call.body, first_only=True), None):
        message = f"The {what} is outside its schema."
        return Breach(message, f"a body that fits {schema.file}", str(problem), cause=f"{what} {problem}")
    return None


def _disagreement(call: Call) -> Breach | None:
    text = call.text_body
    if (
        not isinstance(text, dict)
        or text == call.body
        or same(declared_part(call.tool.output.document, text), call.declared)
    ):
        return None
    return Breach("The text and the structured content differ.", "the same JSON in both", "two different bodies")
