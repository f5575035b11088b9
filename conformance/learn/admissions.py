"""What a tool's description admits or promises.

That settles the few cases in which a fault and a design behave alike, such as an overwrite: what the server says that
it does is no fault.
"""

import re

from troth.conformance.learn.hints import own_words
from troth.conformance.learn.offers import Offer
from troth.contract.draft.offers import words

_NO = r"\b(?:can)?not\b|\bno\b|never|without|n['\u2019]t|\bfails?\b|refus|unless|rather than|instead of"
_DENIAL = rf"(?:{_NO})(?:(?!\bbut\b)[^.;]){{0,40}}"
_OVERWRITING = "overwrit|replac|clobber|upsert"
_WHOLE = r"\b(?:whole|entire(?:ly)?|complete(?:ly)?|full(?:y)?)\b"


def _told(offer: Offer) -> str:
    """What a flag's description says is so only when the flag is set."""
    told = (each.schema.get("description", "") for each in offer.slots if each.kind != "flag")
    return ". ".join(map(str, [offer.description, *told])).lower()


def _affirms(offer: Offer, pattern: str) -> bool:
    return re.search(pattern, re.sub(f"{_DENIAL}(?:{pattern})", "", _told(offer))) is not None


def _overwrite_switch(offer: Offer) -> bool | None:
    """How its flag for overwriting stands by default, if it has one that says so."""
    flags = (each for each in offer.slots if each.kind == "flag" and re.search(_OVERWRITING, each.name.lower()))
    default = next((each.schema.get("default") for each in flags if not re.match("no|dont", each.name.lower())), None)
    return default if isinstance(default, bool) else None


def admits_overwriting(offer: Offer) -> bool:
    switch = _overwrite_switch(offer)
    return _affirms(offer, _OVERWRITING) if switch is None else switch


def forbids_overwriting(offer: Offer) -> bool:
    promise = rf"not in use|must be unique|{_DENIAL}(overwrit|replac|exist)|error if[^.;]{{0,40}}exist"
    is_promised = _overwrite_switch(offer) is False or re.search(promise, _told(offer)) is not None
    return is_promised and not admits_overwriting(offer)


def admits_erasing(offer: Offer) -> bool:
    """Whether it says that an update replaces the whole item, and not just the whole of a field."""
    parts = "|".join(["list", "array", "set", *(re.escape(" ".join(words(each.name))) for each in offer.slots)])
    whole, nearby = rf"{_WHOLE}(?! (?:\w+ )?(?:{parts})\b(?! ?id))", r"\w*(?: [^\s.;]+){0,4} "
    is_replaced = _affirms(offer, rf"(?:replac|overwrit){nearby}{whole}|{whole}{nearby}(?:replac|overwrit)")
    unsent = r"(?:omit|left out|leave out|not (?:given|provided|specified))"
    is_erased = re.search(rf"{unsent}(?:(?!{_NO})[^.;])*(?:clear|reset|eras|remov|empt|lost|drop)", _told(offer))
    return is_replaced or bool(is_erased) or bool({"replace", "put"} & set(own_words(offer)))


def admits_keeping(offer: Offer) -> bool:
    """Whether it says that what it removes is only put away."""
    return _affirms(offer, r"\bsoft\b|archiv|trash|recover|restor|hide|hidden|history")


def admits_normalising(offer: Offer) -> bool:
    return _affirms(offer, "case.?insensitiv|lower.?case|slug|normali[sz]|saniti[sz]")


def admits_cutting(offer: Offer) -> bool:
    return _affirms(offer, r"truncat|shortened|\bcut\b|first [0-9,]+ char")


def admits_forgetting(offer: Offer, *, is_on_disk: bool) -> bool:
    """Many a server that says "in memory" means its own, and keeps that on disk."""
    passing = r"temporar|ephemeral|scratch|(?:this|current|single|one) session|until[^.;]*(?:restart|exit|stop)"
    passing += "" if is_on_disk else "|in.memory|session"
    return _affirms(offer, passing) or re.search(rf"{_DENIAL}(?:persist|saved|surviv)", _told(offer)) is not None
