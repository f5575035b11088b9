"""What names, descriptions and annotations suggest. That orders the experiments."""

import re
from typing import Literal

from troth.conformance.learn.offers import Offer, Slot
from troth.contract.draft.offers import plural, singular, words

Verb = Literal["read", "create", "update", "add", "rename", "delete", "hide"]

_VERBS: dict[Verb, str] = {
    "read": "get list read search find fetch query open show view lookup look describe "
    "recall retrieve browse count return",
    "create": "create add insert new make save store remember put write set publish record register capture post send",
    "update": "update patch edit modify change replace overwrite mark complete finish toggle clear reset",
    "add": "add append attach tag comment",
    "rename": "rename move",
    "delete": "delete remove forget destroy drop erase purge discard del trash",
    "hide": "archive soft complete done close finish hide",
}
_FEW_REQUIRED = 3
_PREAMBLE = {"use", "this", "tool", "to", "a", "for", "will"}
_FILLERS = {"a", "an", "the", "by", "id", "one", "all", "to", "from", "for", "of", "in", "with", "new"}
_SLOT_WORDS = {
    "id": "id ids uuid guid uid ref handle number",
    "name": "name key title path slug filename file subject label summary",
    "date": "date due deadline day",
    "time": "datetime timestamp at",
    "url": "url uri link href website",
    "email": "email",
    "limit": "limit max count size top k n results",
    "wait": "timeout wait seconds",
    "revision": "revision version etag rev hash sha",
    "old": "old find search original from before",
    "new": "new replace replacement to after",
    "query": "query q search keyword keywords term filter contains",
    "state": "done completed complete status state finished",
    "control": "cursor token offset dry preview force overwrite format sort order encoding",
}
_KEY = re.compile("(request|idempotency|dedupe?|operation|mutation)(id|key|token)$")


def own_words(offer: Offer) -> list[str]:
    chosen = [each for value in offer.when.values() if isinstance(value, str) for each in words(value)]
    flags = [each for name, value in offer.when.items() if value is True for each in words(name)]
    return chosen + flags if offer.shares_its_slots else words(offer.tool) + chosen + flags


def _verbs_among(found: list[str]) -> set[Verb]:
    stems = {stem for each in found for stem in (each, *(re.sub(end, "", each) for end in ("s$", "d$", "e[ds]$")))}
    return {verb for verb, own in _VERBS.items() if stems & set(own.split())}


def _opening(description: str) -> list[str]:
    """The word that is likely to be its verb."""
    return [each for each in words(description)[:6] if each not in _PREAMBLE and not each.endswith("ly")][:1]


def verbs_of(offer: Offer, reply: str = "") -> set[Verb]:
    """By its name, or else by the first words of its description, or else by those of a reply."""
    if not offer.is_taken_at_its_word:
        return set()
    sources = (own_words(offer), _opening(offer.description), words(reply)[:2])
    return next(filter(None, map(_verbs_among, sources)), set())


def seems_to_read(offer: Offer) -> bool:
    verbs = verbs_of(offer)
    is_marked = offer.hints.get("readOnlyHint") is True and offer.is_taken_at_its_word
    return verbs == {"read"} or (is_marked and (not verbs or "read" in verbs))


def seems_to_write(offer: Offer) -> bool:
    verbs = verbs_of(offer)
    is_marked = offer.hints.get("readOnlyHint") is False and not offer.shares_its_slots and offer.is_taken_at_its_word
    return "read" not in verbs and (bool(verbs) or is_marked)


def reads_first(offer: Offer) -> tuple[bool, bool, bool]:
    return not seems_to_read(offer), seems_to_write(offer), "deprecated" in offer.description.lower()


def likeliest_first(offer: Offer) -> tuple[bool, bool, bool, bool, int, int]:
    """Simple writes lead, and of those the creator with the most texts, since its items have the most to lose."""
    required = [each for each in offer.slots if each.is_required]
    is_involved = len(required) > _FEW_REQUIRED or any(
        len(each.place) > 1 and not each.is_required for each in offer.slots[8:]
    )
    texts = sum(each.kind == "text" and not suggests(each, "id") for each in required)
    refers = any(suggests(each, "id") for each in required)
    return seems_to_read(offer), is_involved, "create" not in verbs_of(offer), refers, -min(texts, 2), len(required)


def nouns_of(offer: Offer) -> list[str]:
    own = own_words(offer) if not offer.shares_its_slots else words(offer.tool) + own_words(offer)
    return [singular(each) for each in own if each not in _FILLERS and each.isalpha() and not _verbs_among([each])]


def is_about(offer: Offer, collection: str, creator: Offer) -> bool:
    """Whether its name has no other noun than those of the collection."""
    return set(nouns_of(offer)) <= {singular(collection), *nouns_of(creator)}


def names_a_kind(name: str) -> bool:
    return re.fullmatch("[a-z]+s", name) is not None and name not in ("items", "results", "matches", "rows", "hits")


def collection_name(creator: Offer, array: str | None) -> str:
    nouns = words(array or "") or nouns_of(creator) or ["item"]
    return plural(singular(nouns[-1]))


def suggests(slot: Slot | str, meaning: str) -> bool:
    own = words(slot if isinstance(slot, str) else slot.name)
    if meaning == "key":
        return _KEY.search("".join(own)) is not None
    return bool(set(own[-1:] if meaning in ("id", "time", "name") else own) & set(_SLOT_WORDS[meaning].split()))


def is_meant_for(offer: Offer, slot: Slot) -> bool:
    """Where one tool has several actions, an argument belongs to those whose description names it."""
    return not offer.shares_its_slots or mentions(offer.description, slot)


def mentions(text: str, slot: Slot) -> bool:
    spelled = r"[\s_-]?".join(map(re.escape, words(slot.name))) or re.escape(slot.name)
    return re.search(rf"(?<![A-Za-z0-9_]){spelled}(?![A-Za-z0-9_])", text, re.IGNORECASE) is not None


def says_finish(offer: Offer) -> bool:
    return bool({"complete", "done", "finish"} & {*own_words(offer), *words(offer.description)[:6]})
