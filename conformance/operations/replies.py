"""A reply, read by what the contract declares of errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from troth.conformance.client.messages import decode
from troth.conformance.client.session import result_of
from troth.contract.documents.schema import Schema, declared_part
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Errors

_INVALID_PARAMS = "-32602"


@dataclass(eq=False)
class Reply:
    errors: Errors
    output: Schema
    response: JsonObject
    """The JSON-RPC response, or an HTTP `status` alone. With no reply at all, `lost` says why."""

    @cached_property
    def status(self) -> Literal["ok", "refused", "unknown"]:
        if "lost" in self.response:
            return "unknown"
        return "ok" if "result" in self.response and not self.is_flagged and self.code is None else "refused"

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def is_refused(self) -> bool:
        return self.status == "refused"

    @property
    def is_flagged(self) -> bool:
        return result_of(self.response).get("isError") is True

    @cached_property
    def texts(self) -> list[str]:
        blocks = result_of(self.response).get("content")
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
        structured = result_of(self.response).get("structuredContent")
        return structured if isinstance(structured, dict) else self.text_body

    @cached_property
    def declared(self) -> Json:
        """The body without an implementation's own fields, which are never judged or shown."""
        return declared_part((self.output if self.ok else self.errors.schema).document, self.body)

    @cached_property
    def code(self) -> str | None:
        """The error code that it carries, or else the first whose pattern its text fits."""
        if not self.errors.has_codes:
            return next((code for code in self.errors.patterns if self.has(code)), None)
        code = self.errors.code.get(self.body)
        return str(code) if isinstance(code, str) or type(code) is int else None

    def has(self, code: str | None) -> bool:
        """Whether it is that refusal: by its code, else by its text, else by being a refusal at all."""
        if code is None or self.errors.has_codes:
            return code is not None and self.code == code
        text = str(self.rpc_error.get("message")) if self.rpc_error else "\n".join(self.texts)
        pattern = self.errors.patterns.get(code)
        fits = not pattern or pattern.accepts(text.encode(errors="replace").decode())
        return (self.is_flagged or self.rpc_error is not None) and fits

    @property
    def rejects_input(self) -> bool:
        """Whether it is refused as invalid, or with no declared code, as a framework's own validation does."""
        is_frameworks = self.code is None or (self.code == _INVALID_PARAMS and self.code not in self.errors.codes)
        return self.is_refused and (is_frameworks or self.has(self.errors.invalid))

    @property
    def is_transient(self) -> bool:
        return bool(self.errors.codes.get(self.code or "", {}).get("transient"))

    @property
    def is_external(self) -> bool:
        """Whether it is a refusal that tells of the outside world."""
        return bool(self.errors.codes.get(self.code or "", {}).get("external"))

    @property
    def summary(self) -> str:
        """What came back, in words and without any result."""
        if self.ok or self.code:
            return "success" if self.ok else f"the error {self.code}"
        if self.status == "unknown":
            return f"no reply: {self.response['lost']}"
        if error := self.rpc_error:
            return f"JSON-RPC error {error.get('code')}: {error.get('message')}"
        if self.is_flagged:
            without_code = " without a code" if self.errors.has_codes else ""
            return f"an error{without_code}" if self.body else f"an error{without_code}: {' '.join(self.texts)}"
        return f"HTTP {self.response.get('status')} without a JSON-RPC response"


def scalar(value: Json) -> str | int | None:
    """A value from a reply that is to serve as a revision or a cursor, if it can."""
    return value if type(value) in (str, int) else None
