"""One tool call and its reply, read by the contract's declarations."""

from dataclasses import dataclass
from functools import cached_property

from troth.conformance.client.messages import decode
from troth.conformance.client.replica import Replica
from troth.conformance.client.session import result_of
from troth.contract.documents.schema import declared_part
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Errors, Tool


@dataclass(eq=False)
class Call:
    errors: Errors
    tool: Tool
    arguments: Json
    response: JsonObject
    """The JSON-RPC response; or a `status` alone; or, with no reply at all, `lost` and why."""
    started: float
    ended: float
    lane: int = 0
    replica: Replica | None = None
    """None for a call as the owner."""
    note: str = ""

    @property
    def result(self) -> JsonObject:
        return result_of(self.response)

    @cached_property
    def texts(self) -> list[str]:
        blocks = self.result.get("content")
        blocks = blocks if isinstance(blocks, list) else []
        return [each["text"] for each in blocks if isinstance(each, dict) and isinstance(each.get("text"), str)]

    @cached_property
    def text_body(self) -> Json:
        return next((body for body in map(decode, self.texts) if isinstance(body, dict | list)), None)

    @cached_property
    def rpc_error(self) -> JsonObject | None:
        error = self.response.get("error")
        return error if isinstance(error, dict) and "result" not in self.response else None

    @cached_property
    def body(self) -> Json:
        """The JSON of the result, or the JSON-RPC error where the contract allows refusals in that form."""
        if self.rpc_error and self.errors.form != "result":
            return self.rpc_error
        structured = self.result.get("structuredContent")
        return structured if isinstance(structured, dict) else self.text_body

    @cached_property
    def code(self) -> str | None:
        """The code that it carries, or else the first whose pattern its text fits."""
        if not self.errors.has_codes:
            return next((code for code in self.errors.patterns if self.has(code)), None)
        code = self.errors.code.get(self.body)
        return str(code) if isinstance(code, str) or type(code) is int else None

    def has(self, code: str) -> bool:
        """Whether it is that refusal: by its code, else by its text, else by being a refusal at all."""
        if self.errors.has_codes:
            return self.code == code
        text = str(self.rpc_error.get("message")) if self.rpc_error else "\n".join(self.texts)
        pattern = self.errors.patterns.get(code)
        fits = not pattern or pattern.accepts(text.encode(errors="replace").decode())
        return (self.is_flagged or self.rpc_error is not None) and fits

    @property
    def is_transient(self) -> bool:
        return self.code is not None and bool(self.errors.codes.get(self.code, {}).get("transient"))

    @property
    def blames_the_outside(self) -> bool:
        return self.code is not None and bool(self.errors.codes.get(self.code, {}).get("external"))

    @property
    def is_flagged(self) -> bool:
        return self.result.get("isError") is True

    @property
    def ok(self) -> bool:
        return "result" in self.response and not self.is_flagged and self.code is None

    @property
    def is_lost(self) -> bool:
        return "lost" in self.response

    @cached_property
    def declared(self) -> Json:
        """The body without an implementation's own fields, which are never judged or shown."""
        return declared_part((self.tool.output if self.ok else self.errors.schema).document, self.body)

    @property
    def outcome(self) -> str:
        """What came back, without any result."""
        if self.ok or self.code:
            return "success" if self.ok else f"the error {self.code}"
        if self.is_lost:
            return f"no reply: {self.response['lost']}"
        if error := self.rpc_error:
            return f"JSON-RPC error {error.get('code')}: {error.get('message')}"
        if self.is_flagged:
            prose = "" if self.body else f": {' '.join(self.texts)}"
            return f"an error{' without a code' * self.errors.has_codes}{prose}"
        return f"HTTP {self.response.get('status')} without a JSON-RPC response"
