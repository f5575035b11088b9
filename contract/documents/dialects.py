"""Restate the older drafts of JSON Schema as 2020-12, the one dialect that the rest of Troth reads."""

import re

from troth.contract.documents.values import Json, JsonObject

ANNOTATIONS = frozenset({"title", "description", "default", "examples", "deprecated"})

_OLDER = re.compile(r"https?://json-schema\.org/(?:draft-0([467])|draft/(2019)-09)/schema#?")


def older_draft(document: Json) -> int | None:
    """4, 6, 7 or 2019, if the document names one of them."""
    named = document.get("$schema") if isinstance(document, dict) else None
    found = _OLDER.fullmatch(named) if isinstance(named, str) else None
    return int(found[1] or found[2]) if found else None


def meta_address(draft: int) -> str:
    if draft == 2019:
        return "https://json-schema.org/draft/2019-09/schema"
    return f"http://json-schema.org/draft-0{draft}/schema#"


def restated(schema: JsonObject, draft: int) -> JsonObject:
    """One level of a schema. The schemas inside it stay as they are."""
    if "$ref" in schema and draft <= 7:
        # These drafts ignore whatever stands beside a reference.
        return {keyword: value for keyword, value in schema.items() if keyword == "$ref" or keyword in ANNOTATIONS}
    own = {keyword: value for keyword, value in schema.items() if keyword not in ("id", "$recursiveAnchor")}
    if "$recursiveRef" in own:
        own["$ref"] = own.pop("$recursiveRef")
    further = own.pop("additionalItems", None)
    if isinstance(own.get("items"), list):
        if positions := own.pop("items"):
            own["prefixItems"] = positions
        if further is not None:
            own["items"] = further
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(own.get(exclusive), bool) and own.pop(exclusive) and bound in own:
            own[exclusive] = own.pop(bound)
    if isinstance(dependencies := own.pop("dependencies", None), dict):
        for name, needed in dependencies.items():
            keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
            earlier = own.get(keyword)
            own[keyword] = (earlier if isinstance(earlier, dict) else {}) | {name: needed}
    return own
