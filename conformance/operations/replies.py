"""A reply, read by what the contract declares of errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from troth.conformance.client.session import result_of
from troth.conformance.operations.results import ResultForm
from troth.contract.documents.schema import declared_part
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Errors

_INVALID_PARAMS = "-32602"


@dataclass(eq=False)
class Reply:
    errors: Errors
    form: ResultForm
    response: JsonObject
    """The JSON-RPC response, or an HTTP `status` alone. With none to read, `lost` or `undecided` says why."""

    @cached_property
    def status(self) -> Literal["ok", "refused", "unknown"]:
        if "lost" in self.response or "undecided" in self.response:
            return "unknown"
        return "ok" if "result" in self.response and not self._says_no and self.code is None else "refused"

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
    def is_refused_in_success(self) -> bool:
        """Whether it has a sign that the contract declares for refusals which are not flagged."""
        return "result" in self.response and any(e.shows_in(self.text, self._json) for e in self.errors.in_success)

    @property
    def _says_no(self) -> bool:
        return self.is_flagged or self.rpc_error is not None or self.is_refused_in_success

    @cached_property
    def texts(self) -> list[str]:
        """Of its text blocks and embedded resources."""
        blocks = result_of(self.response).get("content")
        parts = [e.get("resource", e) for e in blocks if isinstance(e, dict)] if isinstance(blocks, list) else []
        return [each["text"] for each in parts if isinstance(each, dict) and isinstance(each.get("text"), str)]

    @cached_property
    def text(self) -> str:
        return str(self.rpc_error.get("message")) if self.rpc_error else "\n".join(self.texts)

    @cached_property
    def text_body(self) -> Json:
        return self.form.json_in_blocks(self.texts)

    @cached_property
    def rpc_error(self) -> JsonObject | None:
        error = self.response.get("error")
        return error if isinstance(error, dict) and "result" not in self.response else None

    @cached_property
    def body(self) -> Json:
        """The JSON of the result, or the JSON-RPC error where the contract allows refusals in that form."""
        return self.form.text.read(self.text) if self.form.text and self.ok else self._json

    @property
    def misses_pattern(self) -> bool:
        """Whether it is a success that the contract's pattern cannot read."""
        return self.form.text is not None and self.ok and self.body is None

    @cached_property
    def _json(self) -> Json:
        if self.rpc_error and self.errors.form != "result":
            return self.rpc_error
        if self.form.text and self.form.text.field and not self.is_flagged:
            # It is stored text, which may well look like an error.
            return None
        form = ResultForm(self.errors.schema, names_wrapper=self.form.names_wrapper) if self.is_flagged else self.form
        return form.json_in(result_of(self.response).get("structuredContent"), self.texts)

    @cached_property
    def declared(self) -> Json:
        """The body without an implementation's own fields, which are never judged or shown."""
        return declared_part((self.form.output if self.ok else self.errors.schema).document, self.body)

    @cached_property
    def code(self) -> str | None:
        """The error code that it carries, or else the first whose pattern its text fits."""
        if not self.errors.has_codes:
            return next((code for code in self.errors.patterns if self.has(code)), None)
        code = self.errors.code.get(self._json)
        return str(code) if isinstance(code, str) or type(code) is int else None

    def has(self, code: str | None) -> bool:
        """Whether it is that refusal: by its code, else by its text, else by being a refusal at all."""
        if code is None or self.errors.has_codes:
            return code is not None and self.code == code
        pattern = self.errors.patterns.get(code)
        return self._says_no and (not pattern or pattern.accepts(self.text.encode(errors="replace").decode()))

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
            return f"no reply: {self.response.get('lost') or self.response['undecided']}"
        if error := self.rpc_error:
            return f"JSON-RPC error {error.get('code')}: {error.get('message')}"
        if self._says_no:
            without_code = " without a code" if self.errors.has_codes else ""
            return (
                f"an error{without_code}"
                if isinstance(self.body, dict)
                else f"an error{without_code}: {' '.join(self.texts)}"
            )
        return f"HTTP {self.response.get('status')} without a JSON-RPC response"


def scalar(value: Json) -> str | int | None:
    """A value from a reply that is to serve as a revision or a cursor, if it can."""
    return value if type(value) in (str, int) else None
