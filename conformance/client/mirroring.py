"""The HTTP headers that repeat parts of a request's body, for gateways to route by (2026-07-28)."""

import base64

from troth.conformance.client.messages import object_at
from troth.conformance.client.target import HEADER_NAME
from troth.contract.documents.values import Json, JsonObject

_OPENING, _CLOSING = "=?base64?", "?="


def mirrored(method: str, params: JsonObject, input_schema: Json) -> dict[str, str]:
    name = params.get("name", params.get("taskId"))
    named = {} if name is None else {"Mcp-Name": _header_value(name)}
    return {"Mcp-Method": method} | named | _marked_arguments(input_schema, params.get("arguments"))


def _marked_arguments(schema: Json, arguments: Json) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in object_at(arguments).items():
        if not (described := object_at(schema, "properties", name)):
            continue
        header = described.get("x-mcp-header")
        if isinstance(header, str) and HEADER_NAME.fullmatch(header) and isinstance(value, str | int | float):
            headers[f"Mcp-Param-{header}"] = _header_value(value)
        headers |= _marked_arguments(described, value)
    return headers


def _header_value(value: str | float) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    looks_encoded = text.startswith(_OPENING) and text.endswith(_CLOSING)
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return _OPENING + base64.b64encode(text.encode(errors="surrogatepass")).decode() + _CLOSING
