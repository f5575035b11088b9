"""What in a text could be a whole code."""

import re

# Only digits and Latin letters, since Japanese and others put no space around a code.
_RUN = r"[\dA-Za-z\u00c0-\u024f]++"
# As in WXYZ-1234, 5500.25 and 4829 1374.
_JOINT = r"[-_]|(?<=\d)[.,/:](?=\d)|(?<=\d{3})[ \u00a0\u2009\u202f](?=\d{3})"
_CODE = re.compile(rf"{_RUN}(?:(?:{_JOINT}){_RUN})*+")


def codes_in(text: str, *, is_cut: bool = False) -> set[str]:
    """The last word of a text that was cut may have gone on."""
    return set(_CODE.findall(text)[: -1 if is_cut else None])
