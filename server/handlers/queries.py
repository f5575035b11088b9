"""What a collection can be asked: the terms of its items, and a query as terms and as a test."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from troth.contract.documents.paths import Query
from troth.contract.documents.values import Json, JsonObject, canonical, compact, walk
from troth.server.failures import Mistake
from troth.server.handlers.words import folded, tokens_of, words_in
from troth.server.storage.collections import Record
from troth.server.storage.index import Selection
from troth.server.storage.postings import Terms, exactly, starting_with

# Part of each index's definition. Raise it when terms are made differently, and every index is built again.
_TERMS_VERSION = 1
# Further words of a query are only tested, on the items that these find.
_MOST_WORDS_LOOKED_UP = 16
_PARENT = b"p:"


@dataclass(frozen=True)
class Index:
    """What an app's own code asks of a collection, beyond the filters and searches that its contract declares."""

    filters: Sequence[str] = ()
    search: Sequence[str] = ()
    fields: Callable[[Record], JsonObject] | None = None
    """Gives fields that are laid over the item's own, for the paths to select."""
    version: int = 1
    """Raise it when `fields` changes."""


class Definition:
    """All that is asked of one collection. `searches` has the paths of each search, and the first is the usual one."""

    def __init__(
        self,
        name: str,
        filters: Iterable[str],
        searches: Iterable[Sequence[str]],
        parent_of: Callable[[Record], str | None] | None,
        own: Index,
    ) -> None:
        self._name, self._own, self._parent_of = name, own, parent_of
        paths = sorted({*filters, *own.filters})
        self._filters = {path: (f"f{number}:".encode(), Query(path)) for number, path in enumerate(paths)}
        distinct = dict.fromkeys(tuple(each) for each in (own.search, *searches) if each)
        self._searches = {each: (f"w{number}:", list(map(Query, each))) for number, each in enumerate(distinct)}

    def __bool__(self) -> bool:
        return bool(self._filters or self._searches or self._parent_of)

    @cached_property
    def digest(self) -> str:
        version = self._own.version if self._own.fields else None
        parts = [_TERMS_VERSION, list(self._filters), list(self._searches), bool(self._parent_of), version]
        return hashlib.sha256(compact(parts).encode()).hexdigest()[:16]

    def document(self, record: Record) -> JsonObject:
        """What the paths start at."""
        return record.value | self._own.fields(record) if self._own.fields else record.value

    def terms_of(self, record: Record) -> set[bytes]:
        document = self.document(record)
        terms = {_term(_PARENT, self._parent_of(record))} if self._parent_of else set()
        for prefix, query in self._filters.values():
            terms.update(_term(prefix, each) for each in _members(query.values(document)))
        for start, queries in self._searches.values():
            terms.update([(start + each).encode() for each in tokens_of(_text(queries, document))])
        return terms

    def values_at(self, path: str, document: JsonObject) -> set[str]:
        """In their canonical spelling."""
        return set(map(canonical, _members(self._filter(path)[1].values(document))))

    def terms_at(self, path: str) -> Terms:
        return starting_with(self._filter(path)[0])

    def selection(
        self,
        where: Iterable[tuple[str, Json]],
        query: str,
        searched: Sequence[str],
        parents: Sequence[str | None] | None,
        document_of: Callable[[Record], JsonObject],
    ) -> Selection:
        """The items that suit each filter, have each word of the query, and live in one of the parents."""
        given = [(path, _members([value])) for path, value in where if value is not None]
        wanted = [(path, set(map(canonical, values))) for path, values in given]
        conditions = [[exactly(_term(self._filter(path)[0], each)) for each in values] for path, values in given]
        parent_of, among = self._parent_of if parents is not None else None, set(parents or ())
        if parent_of and parents is not None:
            conditions.insert(0, [exactly(_term(_PARENT, each)) for each in parents])
        words, (start, queries) = words_in(query), self._search(searched) if query.strip() else ("", [])
        if query.strip() and not words:
            return Selection([[]], lambda _: False)
        # The longest words are the likeliest to be rare, and then spare the others most of their look-ups.
        prefixes = sorted({prefix for word in words for prefix in word.prefixes}, key=lambda each: (-len(each), each))
        looked_up = [[starting_with((start + each).encode())] for each in islice(prefixes, _MOST_WORDS_LOOKED_UP)]

        def matches(record: Record) -> bool:
            if parent_of and parent_of(record) not in among:
                return False
            document = document_of(record)
            if any(values.isdisjoint(self.values_at(path, document)) for path, values in wanted):
                return False
            text = _text(queries, document)
            return all(word.is_in(text) for word in words)

        return Selection(looked_up + conditions, matches)

    def _filter(self, path: str) -> tuple[bytes, Query]:
        if path not in self._filters:
            known = ", ".join(self._filters) or "none"
            raise Mistake(f"{self._name} has no such filter. It has {known}; declare it in a read, or in an Index")
        return self._filters[path]

    def _search(self, paths: Sequence[str]) -> tuple[str, list[Query]]:
        if not self._searches:
            raise Mistake(f"{self._name} has no search; declare one in a read, or in an Index")
        return self._searches[tuple(paths) if paths else next(iter(self._searches))]


def _members(values: list[Json]) -> list[Json]:
    """An array stands for any of its members."""
    return [member for each in values for member in (each if isinstance(each, list | tuple) else [each])]


def _term(prefix: bytes, value: Json) -> bytes:
    return (
        prefix + hashlib.blake2b(canonical(value).encode(errors="surrogatepass"), digest_size=12).hexdigest().encode()
    )


def _text(queries: Iterable[Query], document: JsonObject) -> str:
    texts = []
    for query in queries:
        for value in query.values(document):
            texts += [value] if isinstance(value, str) else [each for _, each in walk(value) if isinstance(each, str)]
    return folded("\n".join(texts))
