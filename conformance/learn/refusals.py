"""How a server's refusals read, from those that the experiments met."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.prose import escaped, generalised
from troth.contract.documents.values import JsonObject, canonical, path_text
from troth.contract.format.prose import parse_refusal_sign

_USUAL_SIGNS: list[JsonObject] = [
    {"pattern": r"\W{0,4}(?:Error|ERROR|Failed|Invalid|Cannot|Could not|Unable to)\b"},
    {"path": "$.error"},
    {"path": "$.success", "equals": False},
    {"path": "$.ok", "equals": False},
    {"path": "$.status", "equals": "error"},
]
"""A full disk is met only later, and its refusal must not be taken for an acknowledgement."""
_NOT_THERE = "[Nn]ot.?[Ff]ound|NOT_FOUND|[Nn]o such|not exist|ENOENT"
"""A server may say it in other words of an item that was half made."""
_LONGEST_LITERAL = 60


def signs_of_refusal(refusals: Iterable[Answer], successes: list[Answer]) -> list[JsonObject]:
    """For `errors.inSuccess`: signs that fit the unflagged refusals, and no success."""

    def fits(sign: JsonObject, answer: Answer) -> bool:
        return parse_refusal_sign(sign).shows_in(answer.text, answer.body)

    signs = [each for each in _USUAL_SIGNS if not any(fits(each, success) for success in successes)]
    for refusal in (each for each in refusals if each.response and not each.is_flagged):
        if not any(fits(each, refusal) for each in signs):
            safe = (
                each for each in _signs_in(refusal) if fits(each, refusal) and not any(fits(each, e) for e in successes)
            )
            signs += filter(None, [next(safe, None)])
    return list({canonical(each): each for each in signs}.values())


def _signs_in(refusal: Answer) -> Iterator[JsonObject]:
    if refusal.body is None:
        line = refusal.shape.partition("\n")[0][:_LONGEST_LITERAL]
        yield from [{"pattern": generalised(line)}] if len(re.findall("[A-Za-z]", line)) > 3 else ()
    elif isinstance(refusal.body, dict):
        for name, value in refusal.body.items():
            if value is False or (isinstance(value, str) and re.fullmatch(r"[A-Za-z_ .-]+", value)):
                yield {"path": path_text((name,)), "equals": value}
        yield from ({"path": path_text((name,))} for name, value in refusal.body.items() if isinstance(value, str))


def pattern_of(refusals: Iterable[Answer]) -> str | None:
    """One that each of their texts holds, whichever id it is about."""
    pieces = (max(re.split(r"[\0\n]", each.shape), key=len).strip()[:_LONGEST_LITERAL] for each in refusals)
    alternatives = list(dict.fromkeys(pieces))
    return "|".join([*map(escaped, alternatives), _NOT_THERE]) if alternatives and all(alternatives) else None


def opening_of(successes: list[Answer]) -> str | None:
    """A pattern for how these acknowledgements in prose begin. A reply that begins otherwise acknowledges nothing."""
    firsts = [re.findall(r"[A-Za-z]+|[^A-Za-z]", each.shape.partition("\n")[0]) for each in successes]
    alike = takewhile(lambda column: len(set(column)) == 1, zip(*firsts, strict=False))
    common = [column[0] for column in alike][:8]
    return generalised("".join(common).rstrip()) if re.search("[A-Za-z]{2}", "".join(common)) else None
