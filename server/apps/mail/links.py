"""Find the addresses that are written out in a text."""

import re
from collections.abc import Iterator

_SIGNS = r"!#$%&'*+,./:;=?@^|~-"
# Thai, Chinese, Japanese and Korean run on after an address without a space.
_UNSPACED = r"\u0e00-\u0e7f\u1100-\u11ff\u2e80-\ud7ff\uf900-\uffef"
_HIRAGANA = r"\u3040-\u309f"


def _run(letter: str) -> str:
    """Brackets count only in pairs. A search for a closing one stops at the next bracket, so time stays linear."""
    plain = rf"(?:{letter}|[{_SIGNS}])"
    return rf"(?:{plain}|\((?:{plain}|\({plain}*+\))*+\)|\[{plain}*+\])*+"


_SPACED_RUN, _ANY_RUN = _run(rf"[^\W{_UNSPACED}]"), _run(r"\w")
# Those scripts are part of an address only from the start of a segment or a value, and then not as a particle.
URL = re.compile(
    rf"(?<![A-Za-z0-9])(?ai:https?://|mailto:)(?=[\w\[]){_SPACED_RUN}(?:(?<=[/=#])(?![{_HIRAGANA}]){_ANY_RUN})?"
)


def links_in(text: str) -> Iterator[tuple[int, int]]:
    """Where each http, https or mailto address starts and ends, without the punctuation that follows it."""
    for found in URL.finditer(text):
        if not (address := found[0].rstrip("!'*,.:;?|~")).endswith("://") and ":" in address:
            yield found.start(), found.start() + len(address)
