"""A server's text inside Markdown, where it has to stay text."""

import re

from troth.contract.terminal import printable


def _backticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(each) + 1 for each in re.findall("`+", text))])


def as_plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#@!:]", r"\\\g<0>", printable(text))


def as_code(text: str) -> str:
    ticks, space = _backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{printable(text)}{space}{ticks}"


def as_block(lines: list[str]) -> str:
    fence = _backticks("".join(lines), 3)
    return "\n".join([f"{fence}text", *map(printable, lines), fence])
