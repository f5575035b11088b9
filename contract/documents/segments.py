"""The common segments of a JSONPath: names, a wildcard, an index, and a filter for equal text.

Each gives `nodes`, which have locations, or `values`, which cost less.
"""

import re
from typing import TypeAlias

from troth.contract.documents.values import Json, Location

Nodes: TypeAlias = list[tuple[Location, Json]]

_NAME = r"\.[A-Za-z_][A-Za-z0-9_]*"
# Printable ASCII, with no escapes.
_TEXT = r"'[ -&(-\[\]-~]*'"
_SEGMENT = re.compile(
    rf"(?P<name>{_NAME})|\[(?P<names>{_TEXT}(?:, *{_TEXT})*)\]|\.\*|\[\*\]|\[(?P<index>0|[1-9][0-9]{{0,8}})\]"
    rf"|\[\?@(?P<left>(?:{_NAME})+) *== *(?P<right>{_TEXT}|\$(?:{_NAME})+)\]"
)


class NotText(Exception):
    """A filter compares two numbers, booleans or absent values. Those have rules, which the library knows."""


def named(value: Json, names: Location, absent: object = None) -> Json:
    for name in names:
        if not isinstance(value, dict) or name not in value:
            return absent
        value = value[name]
    return value


class Members:
    def __init__(self, *names: str) -> None:
        self.names = names
        self.name = names[0] if len(names) == 1 else None

    def nodes(self, nodes: Nodes, _root: Json) -> Nodes:
        found = []
        for location, value in nodes:
            if isinstance(value, dict):
                for name in self.names:
                    if name in value:
                        found.append(((*location, name), value[name]))
        return found

    def values(self, values: list[Json], _root: Json) -> list[Json]:
        found = []
        for value in values:
            if isinstance(value, dict):
                for name in self.names:
                    if name in value:
                        found.append(value[name])
        return found


class Index:
    def __init__(self, index: int) -> None:
        self.index = index

    def nodes(self, nodes: Nodes, root: Json) -> Nodes:
        return [((*location, self.index), each) for location, value in nodes for each in self.values([value], root)]

    def values(self, values: list[Json], _root: Json) -> list[Json]:
        return [value[self.index] for value in values if isinstance(value, list) and self.index < len(value)]


class Children:
    def nodes(self, nodes: Nodes, _root: Json) -> Nodes:
        found: Nodes = []
        for location, value in nodes:
            if isinstance(value, (dict, list)):
                for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                    found.append(((*location, key), child))
        return found

    def values(self, values: list[Json], _root: Json) -> list[Json]:
        found: list[Json] = []
        for value in values:
            if isinstance(value, list):
                found += value
            elif isinstance(value, dict):
                found += value.values()
        return found


_CHILDREN = Children()


class ChildrenEqual:
    """Those whose field `left` equals `right`, which is text or a field of the root."""

    def __init__(self, left: Location, right: str | Location) -> None:
        self.left, self.right = left, right

    def nodes(self, nodes: Nodes, root: Json) -> Nodes:
        return [node for node in _CHILDREN.nodes(nodes, root) if self._holds(node[1], root)]

    def values(self, values: list[Json], root: Json) -> list[Json]:
        return [child for child in _CHILDREN.values(values, root) if self._holds(child, root)]

    def _holds(self, child: Json, root: Json) -> bool:
        left, right = named(child, self.left), self.right if isinstance(self.right, str) else named(root, self.right)
        if isinstance(left, str) or isinstance(right, str):
            return bool(left == right)
        raise NotText


Segment: TypeAlias = Members | Index | Children | ChildrenEqual


def common_segments(path: str) -> list[Segment] | None:
    """None unless the text is a path, and is made of these alone."""
    found = list(_SEGMENT.finditer(path))
    return list(map(_segment, found)) if path == "$" + "".join(each[0] for each in found) else None


def dependencies(segments: list[Segment]) -> list[Location]:
    """The fields of the root on which the result depends."""
    leading = []
    for each in segments:
        if not isinstance(each, Members) or each.name is None:
            break
        leading.append(each.name)
    compared = (each.right for each in segments if isinstance(each, ChildrenEqual))
    return [tuple(leading), *(each for each in compared if not isinstance(each, str))]


def _segment(match: re.Match[str]) -> Segment:
    if name := match["name"]:
        return Members(name[1:])
    if names := match["names"]:
        return Members(*names.split("'")[1::2])
    if index := match["index"]:
        return Index(int(index))
    if right := match["right"]:
        return ChildrenEqual(_dotted(match["left"]), right[1:-1] if right.startswith("'") else _dotted(right))
    return _CHILDREN


def _dotted(text: str) -> Location:
    return tuple(text.split(".")[1:])
