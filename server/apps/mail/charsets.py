"""Bytes of mail as text, whatever their label says."""

import codecs
import re
from contextlib import suppress

# Mail programs use each of these labels for its superset.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "iso8859-1": "cp1252"}
_CHARSET = re.compile(rb"""charset=["']?([\w.:-]{1,40})""", re.IGNORECASE)
_KANJI_RUN = re.compile(rb"\x1b\$[@B]([!-~]*)")
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def decoded(data: bytes, label: str | None = None, *, guess: str | None = None) -> str:
    """It never fails, and leaves no control character but the tab and the line feed.

    Without a label, what is not UTF-8 is read by the guess.
    """
    return _NOT_TEXT.sub("", re.sub("\r\n?", "\n", _text(data, _codec(label), _codec(guess))))


def charset_named_in(data: bytes) -> str | None:
    found = _CHARSET.search(data)
    return found[1].decode() if found else None


def _codec(label: str | None) -> str | None:
    with suppress(LookupError, ValueError):
        known_as = (label or "").lower().removeprefix("x-").replace("windows-31j", "cp932").replace("windows-", "cp")
        # Hebrew and Arabic may say in which order their letters are stored.
        name = codecs.lookup(re.sub(r"(?<=8859-[68])-[ie]$", "", known_as)).name
        # These are Python's own, or say nothing.
        if name not in ("ascii", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"):
            return _SUPERSETS.get(name, name)
    return None


def _text(data: bytes, codec: str | None, guess: str | None = None) -> str:
    if codec == "iso2022_jp" or (not codec and _KANJI_RUN.search(data)):
        return _japanese(data)
    if codec:
        with suppress(LookupError):
            return data.decode(codec, "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return _text(data, guess if guess and guess != "utf-8" else "cp1252")


def _japanese(data: bytes) -> str:
    """Windows adds signs such as ① to ISO-2022-JP. The later standard has them, under an escape of its own."""
    pieces = re.split(rb"(?=\x1b)", data)
    return "".join(
        (b"\x1b$(Q" + piece[3:]).decode("iso2022_jp_2004", "replace")
        if _KANJI_RUN.match(piece) and "\ufffd" in piece.decode("iso2022_jp_ext", "replace")
        else piece.decode("iso2022_jp_ext", "replace")
        for piece in pieces
    )
