"""Text that shows as nothing. The contract keeps it, so the pages make up for it. static/blank.js has the same rule."""

from unicodedata import category

_UNSEEN_CATEGORIES = {"Zs", "Zl", "Zp", "Cc", "Cf", "Mn"}
# Hangul's fillers and the empty Braille cell count as letters and a symbol, but have no ink.
_FILLERS = "\u115f\u1160\u3164\uffa0\u2800"


def visible(text: str) -> str:
    """The text, or "" if none of it can be seen."""
    return "" if all(category(each) in _UNSEEN_CATEGORIES or each in _FILLERS for each in text) else text
