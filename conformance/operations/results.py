"""Where a tool's result holds its JSON: in structured content, in a wrapper, in text blocks or in prose."""

from dataclasses import dataclass
from typing import Self

from troth.conformance.client.messages import decode
from troth.contract.documents.paths import Query
from troth.contract.documents.schema import Schema, branches, fields
from troth.contract.documents.values import Json
from troth.contract.format.manifest import Contract, Tool
from troth.contract.format.prose import TextForm, json_within

WRAPPER = "result"
"""The field in which the Python SDK puts a result that is not an object."""
_WRAPPER_PATHS = (f"$.{WRAPPER}", f"$['{WRAPPER}']", f'$["{WRAPPER}"]')


@dataclass(frozen=True)
class ResultForm:
    output: Schema
    text: TextForm | None = None
    is_array: bool = False
    names_wrapper: bool = False
    """The contract describes the wrapper itself, so it stays on."""
    has_text_around: bool = False

    @classmethod
    def of(cls, contract: Contract, tool: Tool) -> Self:
        schemas = branches(tool.output.document)
        is_array = any(each.items.many and not each.items.field.location for each in tool.reads)
        is_named = any(each.text.startswith(_WRAPPER_PATHS) for each in _result_paths(contract, tool) if each)
        return cls(
            tool.output,
            tool.text,
            is_array or all(each.get("type") == "array" for each in schemas),
            is_named or any(WRAPPER in fields(each) for each in schemas),
            tool.has_json_in_text,
        )

    def json_in(self, structured: Json, texts: list[str]) -> Json:
        if self.has_text_around:
            return json_within("\n".join(texts))
        if not isinstance(structured, dict):
            return self.json_in_blocks(texts)
        if structured.keys() != {WRAPPER} or self.names_wrapper or structured in map(decode, texts[:1]):
            return structured
        inner = decode(value) if isinstance(value := structured[WRAPPER], str) else value
        return inner if isinstance(inner, dict | list) else value

    def json_in_blocks(self, texts: list[str]) -> Json:
        found = (body for body in map(decode, texts) if isinstance(body, dict | list))
        if not self.is_array:
            return next(found, None)
        bodies = list(found)
        return next((each for each in bodies if isinstance(each, list)), bodies or texts)


def _result_paths(contract: Contract, tool: Tool) -> list[Query | None]:
    paths: list[Query | None] = [contract.errors.code, tool.writes.ids if tool.writes else None]
    paths += [tool.revision.result if tool.revision else None, tool.paging.next if tool.paging else None]
    paths += [path for each in tool.reads for path in (each.items.field, each.value, each.revision)]
    for step in (*contract.setup.steps, *(step for each in contract.scenarios for step in each.steps)):
        if step.tool == tool.name:
            paths += [*(query for query, _ in step.expect), *step.absent, *step.capture.values()]
    return paths
