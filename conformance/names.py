"""The names under which a run makes things."""

import itertools
import re
import secrets
from functools import cache

from troth.contract.documents.patterns import text_matching
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject

PREFIX = "troth-"
# Stands for a fresh name in derived cases. It is as long as one, so that a case at a length limit stays there.
STEM = f"{PREFIX}xxxxxxxxxxxxxx"
_OPENINGS = (PREFIX, "troth_", "troth0")
"""The first that an id's pattern allows is used."""
ANY_STEM = re.compile(f"({'|'.join(_OPENINGS)}){STEM.removeprefix(PREFIX)}")
VERSION_SIGN = " ~ "
"""In a marker field, it ends the item's name. What follows may change."""


class FreshNames:
    """Names, texts and numbers that no earlier run has used."""

    def __init__(self) -> None:
        # Not from the seed: a repeated run must not meet the items and keys of the first.
        self._token = secrets.token_hex(4)
        self.prefix = f"{PREFIX}{self._token}"
        self._any_prefix = re.compile(f"({'|'.join(_OPENINGS)}){self._token}")
        self._serial = itertools.count(1)

    def name(self) -> str:
        return f"{self.prefix}{self.number():06}"

    def early_name(self) -> str:
        """A name that sorts before the run's others, so that the first page of a listing may show it."""
        return f"{self.prefix}000000p{self.number():06}"

    def text(self) -> str:
        """All are of one length, so that an update from one to another leaves an item's size as it is."""
        return f"Text {self.number():05} of {self.prefix}"

    def texts_in(self, text: str) -> list[str]:
        return re.findall(f"Text [0-9]+ of {self.prefix}", text)

    def word(self) -> str:
        """Letters and digits alone, which any search takes for one word. None holds another."""
        return f"w{self._token}n{self.number():06}"

    def odd_word(self) -> str:
        """One that resembles no other text, so that no stemming or fuzzy search takes anything else for it."""
        return "".join(secrets.choice("bcdfghjklmnpqrtvwz") for _ in range(12))

    def words_in(self, text: str) -> list[str]:
        return re.findall(f"w{self._token}n[0-9]{{6}}", text)

    def number(self) -> int:
        return next(self._serial)

    def is_plain(self, name: Json) -> bool:
        """Whether it is a fresh name with nothing odd about it."""
        return isinstance(name, str) and re.fullmatch(f"{self.prefix}[0-9]+(n[0-9]+)?", name) is not None

    def is_own(self, value: Json) -> bool:
        return isinstance(value, str) and self._any_prefix.search(value) is not None


def fitted(name: str, schema: JsonObject) -> str:
    """The name with whatever the schema's pattern demands around it, such as a folder or a file extension."""
    if "pattern" not in schema or not name.isascii() or _matcher(schema["pattern"]).accepts(name):
        return name
    frame = text_matching(schema["pattern"]) or ""
    spellings = (name.replace(PREFIX, each) for each in _OPENINGS)
    framed = (
        around[:cut] + each + around[cut:]
        for each in spellings
        for around in ("", frame)
        for cut in range(len(around) + 1)
    )
    return next(filter(_matcher(schema["pattern"]).accepts, framed), name)


@cache
def _matcher(pattern: str) -> Schema:
    return Schema({"pattern": pattern})
