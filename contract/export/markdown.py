"""A contract as a reference page."""

import re
from collections.abc import Iterable, Iterator

from troth.contract.documents.schema import branches, discriminator, fields
from troth.contract.documents.values import Json, JsonObject, compact, path_text
from troth.contract.export.promises import Code, Phrase, of_collection, of_contract, of_text, of_tool
from troth.contract.format.manifest import Contract, Tool
from troth.contract.terminal import printable

# Markup, HTML, and what a renderer would turn into a link, a formula or a heading's underline.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)")
_OWN_COLUMN = {"type", "description", "title", "properties", "required", "items", "oneOf", "anyOf", "examples"}


def markdown(contract: Contract) -> str:
    blocks = [f"# {_text(contract.name)} {_text(contract.version)}", *_paragraphs(contract.description)]
    blocks.append(_bullets(of_contract(contract)))
    if contract.instructions:
        blocks += ["## Instructions for the model", *_paragraphs(contract.instructions)]
    for tool in contract.tools.values():
        blocks += _tool(contract, tool)
    if contract.collections:
        blocks.append("## Collections")
    for collection in contract.collections.values():
        blocks += [f"### {_text(collection.name)}", _bullets(of_collection(collection))]
    errors = contract.errors
    if errors.codes or errors.has_schema:
        rows = [
            (_code(code), str(errors.status(code)), _text(each.get("description", "")))
            for code, each in errors.codes.items()
        ]
        blocks += ["## Errors", _table(("Code", "HTTP status", "Meaning"), rows)]
        blocks.append(_fields(errors.schema.document) if errors.has_schema else "")
    return "\n\n".join(filter(None, blocks))


def _tool(contract: Contract, tool: Tool) -> list[str]:
    return [
        f"## {_code(tool.name)}",
        *_paragraphs(tool.description),
        _bullets(of_tool(contract, tool)),
        "### Arguments",
        _fields(tool.input.document) or "No fields are declared.",
        "### Result",
        _bullets(of_text(tool.text)) if tool.text else "",
        _fields(tool.output.document) or ("" if tool.text else "No fields are declared."),
    ]


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda found: f"\\{found[0]}", printable(" ".join(text.split())))


def _code(text: str) -> str:
    text = printable(text)
    if "|" in text or "`" in text or not text.strip():
        # In a code span these would end the cell or the span.
        return _text(text)
    return f"`{text}`"


def _paragraphs(text: str) -> list[str]:
    return [_text(line) for line in text.split("\n")]


def _bullets(phrases: Iterable[Phrase]) -> str:
    def spelled(part: str | Code) -> str:
        return part if isinstance(part, str) else ", ".join(_code(str(each)) for each in part)

    return "\n".join(f"- {''.join(map(spelled, phrase))}." for phrase in phrases)


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(head)} |", "|---" * len(head) + "|", *lines]) if lines else ""


def _fields(schema: JsonObject) -> str:
    """A row that every branch of a union has is given once, and any other says which branches have it."""
    rows = (
        (_code(path), *cells, "; ".join(f"{_code(name)} is {_code(tag)}" for name, tag in when))
        for path, cells, when in _rows(schema, "$", {})
    )
    return _table(("Field", "Type", "Required", "Limits", "Description", "Only where"), rows)


_Row = tuple[str, tuple[str, ...], tuple[tuple[str, str], ...]]
_Made = dict[tuple[int, str], list[_Row]]
"""Rows by a schema's id and its path. The branches of a union often share a field's schema."""


def _rows(schema: Json, path: str, made: _Made) -> list[_Row]:
    if (id(schema), path) in made:
        return made[id(schema), path]
    alternatives = branches(schema)
    per_branch = [dict.fromkeys(_branch_rows(each, path, made)) for each in alternatives]
    name, tags = discriminator(alternatives) or ("", [])
    rows: list[_Row] = []
    for index, own in enumerate(per_branch):
        for row in own:
            if not tags or all(row in others for others in per_branch):
                rows.append(row)
            else:
                rows.append((row[0], row[1], ((_child(path, name), compact(tags[index])), *row[2])))
    return made.setdefault((id(schema), path), list(dict.fromkeys(rows)))


def _child(path: str, name: str) -> str:
    return path + path_text((name,))[1:]


def _branch_rows(branch: JsonObject, path: str, made: _Made) -> Iterator[_Row]:
    for name, part in fields(branch).items():
        yield from _field_rows(part, _child(path, name), "yes" if name in branch.get("required", ()) else "no", made)
    if "items" in branch:
        yield from _field_rows(branch["items"], f"{path}[*]", "", made)
    for part in branch.get("allOf", ()):
        yield from _rows(part, path, made)


def _field_rows(schema: Json, path: str, required: str, made: _Made) -> Iterator[_Row]:
    alternatives = branches(schema)
    declared = (each.get("type", "any" if schema is not False else "never") for each in alternatives)
    types = dict.fromkeys(name for each in declared for name in ([each] if isinstance(each, str) else each))
    limits = dict.fromkeys(limit for each in alternatives for limit in _limits(each))
    told = " ".join(dict.fromkeys(each["description"] for each in alternatives if "description" in each))
    yield path, (" or ".join(types), required, ", ".join(limits), _text(told)), ()
    yield from _rows(schema, path, made)


def _limits(schema: JsonObject) -> Iterator[str]:
    for word, value in schema.items():
        if word == "additionalProperties" and value is False:
            yield "no other fields"
        elif word not in _OWN_COLUMN:
            yield f"{_text(word)} {_code(compact(value))}"
