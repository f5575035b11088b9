"""What a search takes for a word, and when a text has it.

Case, accents and character width never count. In a script that puts spaces between its words, a query's word must
begin one of the text's. In one that does not, it may stand anywhere.
"""

import re
import unicodedata
from typing import NamedTuple

_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
# Thai and Lao, Myanmar, Khmer, kana, Han, Hangul, and pictographs.
_UNSPACED = (
    f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u309f{_KATAKANA}\u3400-\u9fff\uac00-\ud7a3"
    "\u2600-\u27bf\U0001f300-\U0001faff\U00020000-\U0003ffff"
)
# To `\w` the vowel signs of Indic scripts are no letters.
_SPACED_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]+|[\u0900-\u0963\u0966-\u0dff])++")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_KATAKANA_RUN = re.compile(f"([{_KATAKANA}]+)")
_NOT_ASCII = re.compile("[^\0-\x7f]+")
_ASCII_TO_SPACES = bytes(each if each > 0x7F or chr(each).isalnum() else ord(" ") for each in range(256))
# Of Latin, Greek and Cyrillic, the vowel points of Hebrew and Arabic, and what is invisible. Not the voicing marks
# of kana, which make another letter.
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u200b-\u200d\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | {chr(katakana): chr(katakana - 0x60) for katakana in range(0x30A1, 0x30F7)}
)

_LONGEST_TOKEN = 32


class Word(NamedTuple):
    text: str
    is_spaced: bool

    @property
    def prefixes(self) -> list[str]:
        """A text that has the word has a token that starts with each of these."""
        if self.is_spaced:
            return [self.text[:_LONGEST_TOKEN]]
        return [self.text[at : at + 2] for at in range(max(len(self.text) - 1, 1))]

    def is_in(self, folded_text: str) -> bool:
        at = folded_text.find(self.text)
        while at > 0 and self.is_spaced and _SPACED_WORD.match(folded_text, at - 1, at):
            at = folded_text.find(self.text, at + 1)
        return at >= 0


def folded(text: str) -> str:
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: _folded_run(run[0]), text)).lower()


def _folded_run(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def tokens_of(folded_text: str) -> set[str]:
    """What an index keeps: each word's start, and each pair of characters where there are no spaces."""
    tokens = set()
    for chunk in set(folded_text.encode(errors="replace").translate(_ASCII_TO_SPACES).decode().split(" ")):
        if chunk.isascii():
            tokens.add(chunk[:_LONGEST_TOKEN])
            continue
        tokens.update(run[at : at + 2] for run in _UNSPACED_RUN.findall(chunk) for at in range(len(run)))
        tokens.update(each[:_LONGEST_TOKEN] for each in _SPACED_WORD.findall(chunk))
    return tokens - {""}


def words_in(query: str) -> list[Word]:
    # People type Japanese without spaces, and a run of katakana is a word of its own.
    text = folded(_KATAKANA_RUN.sub(r" \1 ", unicodedata.normalize("NFKC", query)))
    spaced = [Word(each, is_spaced=True) for each in _SPACED_WORD.findall(text)]
    return list(dict.fromkeys(spaced + [Word(each, is_spaced=False) for each in _UNSPACED_RUN.findall(text)]))
