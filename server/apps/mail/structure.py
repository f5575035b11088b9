"""A message as its BODYSTRUCTURE (RFC 9051, 7.5.2) describes it, to be filled with its text and nothing else."""

from collections.abc import Sequence
from email.message import Message
from itertools import takewhile
from typing import Any, NamedTuple

from troth.server.apps.mail.headers import Lenient
from troth.server.apps.mail.parsing import REPORT, Cut, is_attachment, is_body, parsed

# With these, the command that names every wanted section stays within 8192 bytes.
_MOST_PARTS, _MOST_SECTIONS, _DEEPEST = 999, 50, 25

_Fields = Sequence[Any]


class Section(NamedTuple):
    name: str
    size: int
    part: Message


class Outline:
    """Raises ValueError if the structure is not one."""

    def __init__(self, structure: _Fields) -> None:
        self.sections: list[Section] = []
        """What must be fetched, in the order of reading."""
        self._parts = 0
        try:
            self._message = self._body(structure, ())
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError("not a BODYSTRUCTURE") from error

    def filled(self, contents: Sequence[bytes], most_bytes: int) -> Message:
        """`contents` has the bytes of each section. Those past the limit are dropped."""
        for (name, _, part), whole in zip(self.sections, contents, strict=True):
            data = whole
            if len(whole) > most_bytes:
                # At a line's end, where base64 can be cut.
                data = whole[: whole.rfind(b"\n", -1000) + 1 or most_bytes]
                part.defects.append(Cut())
            if name.endswith("HEADER"):
                part["From"] = parsed(data).get("from", "").encode().decode("ascii", "surrogateescape")
            elif part.get_content_type() == REPORT:
                part.set_payload(parsed(f"Content-Type: {REPORT}\n\n".encode() + data).get_payload())
            else:
                part.set_payload(_raw(data))
        return self._message

    def _body(self, fields: _Fields, path: tuple[int, ...]) -> Message:
        """Of the message at `path`. Unless it has parts, it is itself the part numbered 1."""
        return self._part(fields, path, _name(*path, "TEXT")) if _children(fields) else self._part(fields, (*path, 1))

    def _part(self, fields: _Fields, path: tuple[int, ...], name: str | None = None) -> Message:
        self._parts += 1
        if len(path) > _DEEPEST or self._parts > _MOST_PARTS:
            return _left_out()
        part, children, name = _described(fields), _children(fields), name or _name(*path)
        if is_attachment(part):
            return part
        if children and not _has_lost_its_boundary(children):
            kept = children[: _MOST_PARTS + 1 - self._parts]
            part.set_payload([self._part(each, (*path, number)) for number, each in enumerate(kept, 1)])
        elif not children and _holds_a_message(fields):
            part.set_payload([inner := self._body(fields[8], path)])
            self._want(Section(f"{name}.HEADER", 0, inner))
        elif is_body(part) or part.get_content_type() == REPORT:
            self._want(Section(name, 0 if children else int(fields[6]), part))
        return part

    def _want(self, section: Section) -> None:
        if len(self.sections) < _MOST_SECTIONS:
            self.sections.append(section)
        else:
            section.part.defects.append(Cut())


def _name(*path: int | str) -> str:
    return ".".join(map(str, path))


def _children(fields: _Fields) -> Sequence[_Fields]:
    """IMAPClient gathers them in a list, except inside an attached message."""
    return fields[0] if isinstance(fields[0], list) else list(takewhile(lambda each: isinstance(each, tuple), fields))


def _has_lost_its_boundary(children: Sequence[_Fields]) -> bool:
    """The grammar has no multipart without parts, so a server makes up an empty one."""
    [first, *others] = children
    return not (others or _children(first)) and first[0].lower() == b"text" and first[6] == 0


def _holds_a_message(fields: _Fields) -> bool:
    return fields[0].lower() == b"message" and len(fields) > 9 and isinstance(fields[7], tuple)


def _described(fields: _Fields) -> Message:
    """A part with its headers, and no content."""
    part = _empty()
    if children := _children(fields):
        subtype, *rest = fields[1 if isinstance(fields[0], list) else len(children) :]
        kind, parameters, disposition = b"multipart/" + subtype, next(iter(rest), None), rest[1:2]
    else:
        # Text has a count of its lines ahead of the optional fields, and a message its envelope and structure too.
        place = 11 if _holds_a_message(fields) else 9 if fields[0].lower() == b"text" else 8
        kind, parameters, disposition = b"/".join(fields[:2]), fields[2], list(fields[place : place + 1])
        part["Content-Transfer-Encoding"] = _raw(fields[5] or b"")
    part["Content-Type"] = _header(kind, parameters)
    if disposition and isinstance(disposition[0], tuple):
        part["Content-Disposition"] = _header(*disposition[0][:2])
    return part


def _header(value: bytes, parameters: Sequence[bytes] | None) -> str:
    quoted = [(each or b"").replace(b"\\", b"\\\\").replace(b'"', b'\\"') for each in parameters or ()]
    return _raw(value + b"".join(b'; %s="%s"' % pair for pair in zip(quoted[::2], quoted[1::2], strict=False)))


def _raw(data: bytes) -> str:
    """As the email package keeps bytes."""
    return data.decode("ascii", "surrogateescape")


def _empty() -> Message:
    part = Message(Lenient())
    part.set_payload("")
    return part


def _left_out() -> Message:
    part = _empty()
    part.defects.append(Cut())
    return part
