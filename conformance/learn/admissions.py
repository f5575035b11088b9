"""What a tool's description admits or promises.

That settles the few cases in which a fault and a design behave alike, such as an overwrite: what the server says that
it does is no fault. Each function gives the sentence that says so, for a report to quote, or else an empty text.
"""

import re

from troth.conformance.learn.hints import own_words
from troth.conformance.learn.offers import Offer
from troth.contract.draft.offers import words

_NO = r"\b(?:can)?not\b|\bno\b|nothing|never|without|n['\u2019]t|\bfails?\b|refus|unless|unlike|rather than|instead of"
_DENIAL = rf"(?:{_NO})(?:(?!\bbut\b)[^.;]){{0,40}}"
_DIRECT_DENIAL = r"(?:\b(?:can)?not|never|nothing|n['\u2019]t) (?:\w+ ){0,2}"
_ADVICE = re.compile(r"\b(?:use|call|see|prefer) (?:the )?\W?([a-z]+(?:[_.-][a-z]+)+)", re.IGNORECASE)
_OVERWRITING = "overwrit|replac|clobber|upsert"
_WHOLE = r"\b(?:whole|entire(?:ly)?|complete(?:ly)?|full(?:y)?)\b"
_LONGEST_QUOTE = 160


def _sentences(offer: Offer) -> list[str]:
    """Without those about a flag, which hold only when it is set, and those that point to another tool."""
    told = [offer.description, *(each.schema.get("description", "") for each in offer.slots if each.kind != "flag")]
    sentences = (" ".join(each.split()) for text in told for each in re.split(r"(?<=[.;!?])\s|\n\s*\n", str(text)))
    own = {offer.tool, *(each.name for each in offer.slots)}
    return [each for each in sentences if each and own.issuperset(_ADVICE.findall(each))]


def _saying(offer: Offer, pattern: str) -> str:
    return next((each[:_LONGEST_QUOTE] for each in _sentences(offer) if re.search(pattern, each.lower())), "")


def _affirming(offer: Offer, pattern: str, *, unless_about: str = "") -> str:
    for sentence in _sentences(offer):
        is_affirmed = re.search(pattern, re.sub(f"{_DENIAL}(?:{pattern})", "", sentence.lower()))
        if is_affirmed and not (unless_about and re.search(unless_about, sentence.lower())):
            return sentence[:_LONGEST_QUOTE]
    return ""


def _overwrite_switch(offer: Offer) -> tuple[bool, str] | None:
    """How its flag for overwriting stands by default, if it has one that says so, and that in words."""
    for flag in (each for each in offer.slots if each.kind == "flag" and re.search(_OVERWRITING, each.name.lower())):
        if not re.match("no|dont", flag.name.lower()) and isinstance(default := flag.schema.get("default"), bool):
            return default, f"{flag.name}: {str(default).lower()} by default"
    return None


def admits_overwriting(offer: Offer) -> str:
    if switch := _overwrite_switch(offer):
        return switch[1] if switch[0] else ""
    spelling = r"replac\w* (?:\w+ )?(?:spaces|whitespace|characters|slashes|links|references)|\w+s (?:are|get) replaced"
    updating = r"\b(?:create|add|save|set|insert|store|write)s?\b[^.;]{0,30}\bor updat|otherwise,? (?:\w+ ){0,2}updat"
    return (
        _affirming(offer, "overwrit|clobber|upsert")
        or _affirming(offer, "replac", unless_about=spelling)
        or _saying(offer, updating)
    )


def forbids_overwriting(offer: Offer) -> str:
    if switch := _overwrite_switch(offer):
        return "" if switch[0] else switch[1]
    refusing = rf"(?:\bfail|error|refus|reject|must not|may not)(?:(?!{_NO})[^.;]){{0,40}}exist"
    promise = (
        rf"not in use|must be unique|only if[^.;]{{0,30}}(?:not|n.t) exist|{_DENIAL}(?:overwrit|replac)|{refusing}"
    )
    return "" if admits_overwriting(offer) else _saying(offer, promise)


def admits_erasing(offer: Offer) -> str:
    """That an update replaces the whole item, and not just the whole of a field."""
    parts = "|".join(["list", "array", "set", *(re.escape(" ".join(words(each.name))) for each in offer.slots)])
    whole, nearby = rf"{_WHOLE}(?! (?:\w+ )?(?:{parts})\b(?! ?id))", r"\w*(?: [^\s.;]+){0,4} "
    unsent = r"(?:omit|left out|leave out|not (?:given|provided|specified))"
    turning = rf"{_NO}|\b(?:or|and|but|while)\b|keep|kept|unchanged|untouched|preserv|retain|remain|stay|ignor"
    erased = r"\b(?:are|is|be|gets?|becomes?|to) (?:clear|reset|eras|remov|empt|lost|drop)"
    return (
        _affirming(offer, rf"(?:replac|overwrit){nearby}{whole}|{whole}{nearby}(?:replac|overwrit)")
        or _saying(offer, rf"{unsent}(?:(?!{turning})[^.;])*{erased}")
        or (offer.label if {"replace", "put"} & set(own_words(offer)) else "")
    )


def admits_keeping(offer: Offer) -> str:
    """That what it removes is only put away."""
    return _affirming(offer, r"\bsoft\b|archiv|trash|recover|restor|hide|hidden|history")


def admits_normalising(offer: Offer) -> str:
    return _affirming(offer, "case.?insensitiv|lower.?case|slug|normali[sz]|saniti[sz]")


def admits_cutting(offer: Offer) -> str:
    """That a text is cut where it is stored, and not just where it is shown."""
    showing = r"preview|\blist|\bshow|display|search|\bresult|response"
    return _affirming(offer, r"truncat|shortened|\bcut\b|first [0-9,]+ char", unless_about=showing)


def admits_evicting(offer: Offer) -> str:
    dropping = r"(?:drop|remov|delet|discard|prun|trim|purg|forg[eo]t|overwrit|replac)"
    oldest = rf"{dropping}[^.;]{{0,20}}oldest|oldest(?:(?!{_NO})[^.;]){{0,40}}{dropping}"
    latest = r"(?:keep|kept|retain|hold)[^.;]{0,20}(?:last|latest|recent) "
    return _affirming(offer, rf"{oldest}|evict|ring buffer|{latest}")


def admits_forgetting(offer: Offer, *, is_on_disk: bool) -> str:
    """Many a server that says "in memory" means its own, and keeps that on disk."""
    if denial := _saying(offer, rf"{_DIRECT_DENIAL}(?:persist|saved|surviv)"):
        return denial
    if _affirming(offer, r"persist|permanent|durabl|surviv|long.term|beyond|future|(?:kept|saved) (?:across|between)"):
        return ""
    passing = r"temporar|ephemeral|scratch|(?:this|current|single|one) session|until[^.;]*(?:restart|exit|stop)"
    return _affirming(offer, passing if is_on_disk else f"{passing}|in.memory|session")
