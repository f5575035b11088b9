"""What a search finds, and that the index has a token for whatever it does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from troth.server.handlers.words import folded, tokens_of, words_in


def finds(query, text):
    words, text = words_in(query), folded(text)
    is_found = bool(words) and all(each.is_in(text) for each in words)
    if is_found:
        tokens = tokens_of(text)
        assert all(any(each.startswith(prefix) for each in tokens) for word in words for prefix in word.prefixes)
    return is_found


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("renew passport", "Renew the Passport"),
        ("passport, RENEW", "Renew the Passport"),
        ("pass", "Passport"),
        ("cafe", "Café"),
        ("ＣＡＦÉ", "cafe\u0301"),
        ("strasse lodz", "Straße in Łódź"),
        ("istanbul", "İstanbul"),
        ("οδος", "ΟΔΌΣ"),
        ("更新", "パスポートを更新する"),
        ("旅", "海外旅行"),
        ("ﾊﾟｽﾎﾟｰﾄ更新", "パスポートを更新する"),
        ("更新\u3000ぱすぽーと", "ﾊﾟｽﾎﾟｰﾄを更新"),
        ("pdf 送る", "ＰＤＦを送る"),
        ("여권", "새여권을"),
        ("किताब", "मेरी किताबें"),
        ("🎉", "Done🎉"),
        ("x" * 40, "x" * 50),
    ],
)
def test_it_finds(query, text):
    assert finds(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("pass", "Bypass"),
        ("renew visa", "Renew the Passport"),
        ("かき", "かぎ"),
        ("東京都", "東京と京都"),
        ("?!", "Really?!"),
        ("x" * 40 + "y", "x" * 50),
    ],
)
def test_it_does_not_find(query, text):
    assert not finds(query, text)


@given(st.lists(st.text(st.sampled_from("aB1 _-é\u0301ßİ—カｶﾞが京ー\u0e01\u093f\u0915🎉\0"), max_size=4), max_size=4))
def test_any_part_that_is_found_has_its_tokens_in_the_index(parts):
    for each in parts:
        assert finds(each, " ".join(parts)) is bool(words_in(each))
        finds(each, "".join(parts))
