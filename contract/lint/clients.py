"""What real clients drop, cut or refuse."""

import re
from collections.abc import Iterator

from troth.contract.documents.schema import Schema, fields
from troth.contract.documents.values import Json, JsonObject, Location, byte_size, compact, value_at
from troth.contract.format.folder import Folder, map_subschemas
from troth.contract.format.manifest import Contract, Tool
from troth.contract.lint.findings import MANIFEST, Note, source_of

CODEX_BUDGET = 5000
FIRST_LINE = 250

_UNIONS = ("oneOf", "anyOf")
_CODEX_KEEPS = {"type", "description", "enum", "required", "properties", "additionalProperties", "items", "minItems"}
_CODEX_KEEPS |= {*_UNIONS, "allOf"}
_CEILINGS = ("maxLength", "maxItems", "maximum", "exclusiveMaximum")
_FLOORS = ("minLength", "minimum", "exclusiveMinimum")
# A limit that only keeps a number within a machine integer is not one that a model meets.
_OUT_OF_REACH = 2**31 - 1


def codex_size(schema: JsonObject) -> int:
    """The bytes that Codex counts against its budget."""
    return byte_size(_stripped(schema))


def _stripped(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    kept = {word: value for word, value in map_subschemas(schema, _stripped).items() if word in _CODEX_KEEPS}
    return kept | ({"enum": [schema["const"]]} if "const" in schema else {})


def client_notes(contract: Contract, folder: Folder) -> Iterator[Note]:
    first = contract.instructions.partition("\n")[0]
    if len(first) > FIRST_LINE or (contract.instructions and not first.strip()):
        message = f"the first line has {len(first.strip())} characters, and Codex starts with that line alone"
        fix = f"say what the server is for in a first line of at most {FIRST_LINE} characters"
        yield Note("instructions", (MANIFEST, ("instructions",)), message, fix)
    for schema in (contract.errors.schema, *(tool.output for tool in contract.tools.values() if not tool.text)):
        for at, part, _ in _parts(schema.document, set()):
            for word in ("additionalProperties", "unevaluatedProperties"):
                if part.get(word) is False:
                    message = "this result is closed, so a client that validates it fails when a server adds a field"
                    yield Note("closed-output", source_of(folder, schema, (*at, word)), message, f"remove {word}")
    for tool in contract.tools.values():
        yield from _roots(tool, folder)
        if tool.agent_visible and not tool.scope.owner_only:
            yield from _sizes(tool)
            for at, part, told in _parts(tool.input.document, set()):
                for rule, word, message, fix in (
                    *_spelling(at, part),
                    *_limits(part, told, f"{_of_tags(tool, at)} {tool.description}"),
                ):
                    yield Note(rule, source_of(folder, tool.input, (*at, word)), message, fix)


def _parts(
    schema: Json, entered: set[tuple[int, str]], at: Location = (), told: str = ""
) -> Iterator[tuple[Location, JsonObject, str]]:
    """Each schema that describes a value, with the descriptions of its field and of the array that holds it.

    A shared schema is given wherever it is referred to, since its neighbours matter, but its own parts only once.
    """
    if not isinstance(schema, dict):
        return
    told = f"{told} {schema.get('description', '')}".strip()
    yield at, schema, told
    if (id(schema), told) in entered:
        return
    entered.add((id(schema), told))
    for name, part in fields(schema).items():
        yield from _parts(part, entered, (*at, "properties", name))
    for word in ("items", "additionalProperties"):
        yield from _parts(schema.get(word), entered, (*at, word), told)
    for word in (*_UNIONS, "allOf", "prefixItems"):
        for index, part in enumerate(schema.get(word, ())):
            yield from _parts(part, entered, (*at, word, index), told)


def _of_tags(tool: Tool, at: Location) -> str:
    """A branch cannot keep a description of its own, so that of its constant field speaks for it."""
    beside = value_at(tool.input.document, at[:-1]).values() if at[-2:-1] == ("properties",) else ()
    tags = (part for part in beside if isinstance(part, dict) and "const" in part)
    return " ".join(tag.get("description", "") for tag in tags)


def _roots(tool: Tool, folder: Folder) -> Iterator[Note]:
    def note(schema: Schema, word: str, message: str) -> Note:
        fix = 'give the root "type": "object", and move anything else into one of its fields'
        return Note("root-object", source_of(folder, schema, (word,)), message, fix)

    root = tool.input.document
    word = next((each for each in (*_UNIONS, "allOf") if each in root), None)
    if word or root.get("type") != "object":
        yield note(tool.input, word or "type", "the arguments are not one object, and clients refuse such a tool")
    # An array may come as one text block per item.
    if not tool.text and tool.output.document.get("type", "object") not in ("object", "array"):
        yield note(tool.output, "type", "the result is not an object, as structured content must be")


def _sizes(tool: Tool) -> Iterator[Note]:
    if (size := codex_size(tool.input.document)) > CODEX_BUDGET:
        yield Note(
            "codex-budget",
            (MANIFEST, ("tools", tool.name, "input")),
            f"Codex counts {size:,} bytes in this schema, and past {CODEX_BUDGET:,} it drops every description",
            f"cut {size - CODEX_BUDGET:,} bytes; guidance can move to the tool's description, which is kept whole",
        )
    if tool.max_bytes:
        limit = tool.max_bytes.limit
        if not any(_states(tool.description, limit / unit) for unit in (1, 1000, 1024, 10**6, 2**20)):
            place = MANIFEST, ("tools", tool.name, "maxBytes")
            yield Note(
                "unstated-limit", place, f"no model sees the limit of {limit} bytes", "put it in the description"
            )


def _spelling(at: Location, part: JsonObject) -> Iterator[tuple[str, str, str, str]]:
    if "const" in part and "type" not in part:
        yield "const-type", "const", "Codex takes a const without a type for a string", "add its type"
    if fields(part) and any(word in part for word in _UNIONS):
        message = "in code mode, Codex drops properties that stand beside a union"
        yield "union-siblings", "properties", message, "repeat them in each branch"
    if "description" in part and at[-2:-1] and at[-2] in _UNIONS and isinstance(at[-1], int):
        message = "in code mode, Codex drops the description of a union's branch"
        yield "branch-description", "description", message, "move it to a field of the branch, or to the tool"


def _limits(part: JsonObject, told: str, told_nearby: str) -> Iterator[tuple[str, str, str, str]]:
    for word, value in part.items():
        if word in _CEILINGS or word in _FLOORS:
            obvious = abs(value) >= _OUT_OF_REACH or (word in _FLOORS and value in (0, 1))
            unstated = not obvious and not _states(f"{told} {told_nearby}", value)
        else:
            # Words cannot be matched to a pattern, so any description of the field counts.
            unstated = word in ("pattern", "format", "uniqueItems") and value and not told
        if unstated:
            message = f"Codex drops {word} {compact(value)}, and no description states it"
            yield "unstated-limit", word, message, "state it in the description of the field or of the tool"


def _states(text: str, number: float) -> bool:
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    return abs(number) in map(float, numbers)
