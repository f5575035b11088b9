"""Every switch of the second implementation: faults that the suite must catch, and dialects that it must accept."""

from typing import NamedTuple


class Fault(NamedTuple):
    guarantee: str  # the single one that it breaks
    description: str
    transport: str = "any"  # or "http" or "stdio", where only that one shows it


_BY_GUARANTEE = {
    "protocol": {
        "tool-not-listed": "get_activity_context can be called, but is missing from tools/list.",
        "log-on-stdout": "Each tool call prints a log line among the protocol messages.",
    },
    "errors": {
        "is-error-missing": "A refusal has the right body, but no isError.",
        "conflict-not-marked": "A revision conflict has the right body, but no isError.",
        "error-without-message": "A refusal has a code, but no message.",
        "error-echoes-input": "The message about a text that is too long quotes the text.",
        "invalid-input-as-rpc-error": "Invalid input is answered with JSON-RPC error -32602, not with a result.",
    },
    "state": {
        "insert-or-ignore": "An update of a task succeeds, but leaves the stored proposal as it was.",
        "batch-cut-short": "Only the first 32 activities of a batch are stored.",
        "equal-titles-merged": "A task replaces any other task with the same title.",
        "one-reply-per-conversation": "A reply replaces any other reply in the same conversation.",
        "receipt-has-own-id": "The receipt's requestId is one that the server made.",
        "update-merges": "An update is merged into the stored proposal, so an omitted detail or recommendation stays.",
        "update-keeps-draft": "An update that omits reply.draft keeps the stored draft.",
        "update-changes-state": "Publishing a known id again sets its userState to inProgress.",
        "ids-ignore-case": "An activity replaces any other whose id differs only in case.",
        "text-trimmed": "Leading and trailing white space is lost from prose fields.",
        "text-normalised": "Prose fields come back in Unicode form NFC.",
        "text-cut-at-nul": "Prose fields end at their first NUL.",
        "empty-detail-dropped": "An empty detail is treated as absent.",
        "sources-sorted": "Sources come back in id order, not as published.",
        "filter-matches-prefix": "activityIds also selects the ids that start with a requested one.",
        "missing-ids-from-page": "Requested ids that exist, but are on another page, are reported as missing.",
        "receipt-lists-creates-only": "The receipt's activityIds leaves out the updated activities.",
        "effective-cached": "effective is computed when an activity is first read, and never again.",
        "effective-ignores-recommendation": "effective.section is always optional.",
        "null-cursor-omitted": "The last page has no nextCursor field, where it should be null.",
    },
    "input": {
        "title-limit-off-by-one": "A title of 301 characters is accepted.",
        "excerpt-limit-exclusive": "An excerpt of exactly 4,000 characters is refused.",
        "empty-batch-accepted": "A publish with no activities is accepted.",
        "sources-unlimited": "A proposal may have more than 20 sources.",
        "zero-limit-accepted": "A limit of 0 is taken for no limit given.",
        "lengths-in-bytes": "Maximum lengths count UTF-8 bytes, so text with accents is refused early.",
        "size-in-characters": "The byte limit counts characters, so oversized non-ASCII arguments are accepted.",
        "size-counts-spaces": "The byte limit is measured on JSON with spaces, so arguments at the limit are refused.",
        "numeric-strings-coerced": "A string of digits is accepted as an integer.",
        "null-as-absent": "An optional field may be null.",
        "context-optional": "A reply without context is accepted.",
        "unknown-source-fields-ignored": "Unknown fields in a source are dropped, not refused.",
        "task-may-have-reply": "A task with a reply is accepted.",
        "section-unchecked": "recommendation.section may be any string.",
        "date-shape-only": "observedAt need only look like a time, so month 13 and February 30 are accepted.",
        "path-checks-start-only": "A .. segment is refused only at the start of a path.",
        "first-source-text-only": "Lengths and formats are checked only in the first source of a proposal.",
        "adjacent-duplicates-only": "Equal activity ids in a batch are noticed only when they are neighbours.",
        "duplicate-source-ids": "Two sources of a proposal may share an id.",
        "source-id-unchecked": "reply.sourceId may name no source at all.",
        "rules-first-item-only": "Repeated source ids are noticed only in the first activity of a batch.",
        "utc-times-only": "A time with an offset other than Z is refused.",
        "arguments-required": "A call without an arguments object is refused.",
        "surrogates-replaced": "Half of a surrogate pair becomes U+FFFD, so two ids that differ in it are one.",
        "reply-to-any-source": "reply.sourceId may name a life source.",
    },
    "revision": {
        "revision-unchecked": "expectedRevision is never compared.",
        "zero-skips-revision-check": "An expectedRevision of 0 is taken for none given, and forces the write.",
        "future-revision-accepted": "Only an expectedRevision below the current one is refused.",
        "previous-revision-accepted": "An expectedRevision that is exactly one behind is accepted.",
        "creates-skip-revision-check": "A batch with only new ids is accepted at any revision.",
        "unchanged-skips-revision-check": "A batch that equals what is stored is accepted at any revision.",
        "update-keeps-revision": "Only a batch that creates an activity raises the revision.",
        "receipt-has-old-revision": "The receipt gives the revision from before the write.",
        "filtered-read-revision": "A filtered read gives the revision at which its activities last changed.",
        "empty-store-any-revision": "While the revision is 0, any expectedRevision is accepted.",
        "replies-skip-revision-check": "A batch of replies is accepted at any revision.",
        "read-raises-revision": "Each unfiltered read raises the revision.",
        "equal-input-replays": "A new requestId with the input of an earlier request gets that request's receipt.",
        "conflict-raises-revision": "A publish that is refused for its revision still raises the revision.",
    },
    "idempotency": {
        "no-receipts": "requestId is never looked up, so a resend is a new request.",
        "revision-before-replay": "The revision is checked before the receipt, so a resend gets revision-conflict.",
        "receipt-cache-evicts": "Only the latest 128 receipts are found.",
        "receipts-per-session": "A receipt is found only by the MCP session that made it.",
        "receipt-after-reply": "The receipt is saved only if the client stays connected to take the reply.",
        "key-truncated": "Keys are cut to 64 characters, so long ones collide.",
        "key-reuse-replays": "A known requestId gets its receipt, whatever the input.",
        "hash-key-order": "The hash sorts only the top-level keys, so reordering a proposal's keys is a conflict.",
        "hash-number-spelling": "The hash tells an expectedRevision of 1.0 from 1.",
        "hash-includes-meta": "The hash covers the call's _meta, so a resend with another progressToken is a conflict.",
        "hash-ignores-revision": "The hash leaves out expectedRevision.",
        "hash-ignores-sources": "The hash leaves out the sources.",
        "hash-ignores-case": "The hash is taken of the input in lower case.",
        "hash-of-a-prefix": "The hash covers the first 64 KiB of the input.",
        "hash-first-item-only": "The hash covers only the first activity of a batch.",
        "replay-current-revision": "A replayed receipt gives the current revision, not the original one.",
        "replay-rewrites": "A replay writes its activities again, undoing later updates.",
        "refusal-uses-key": "A publish that is refused for its revision uses up its requestId.",
    },
    "atomicity": {
        "no-rollback": "The activities before one that changes an immutable field stay written.",
        "chunked-commit": "A batch is committed 25 activities at a time, so a late refusal leaves the first chunk.",
        "rollback-keeps-creates": "A rollback restores updated activities, but leaves the created ones.",
        "rollback-keeps-updates": "A rollback removes created activities, but leaves the updates.",
        "rollback-deletes-updated": "A rollback deletes what the batch wrote, even activities that existed before.",
        "rollback-keeps-revision": "The revision is raised with a batch's first write, and a rollback leaves it so.",
        "rollback-keeps-receipt": "The receipt is saved with a batch's first write, and a rollback leaves it there.",
        "rollback-left-pending": "A refused batch's writes stay pending, and the next publish commits them.",
        "refused-items-skipped": "An activity that changes an immutable field is skipped, and the others succeed.",
        "validated-while-writing": "The activities before an invalid one stay written.",
    },
    "immutability": {
        "task-may-become-reply": "A task may be published again as a reply.",
        "reply-may-become-task": "A reply may be published again as a task.",
        "account-id-mutable": "The anchor's accountId is left out of the comparison.",
        "message-id-mutable": "Only the anchor's conversation is compared, not its messageId.",
        "anchor-ignores-case": "The anchor's fields are compared without regard to case.",
        "anchor-is-first-source": "The first message source is compared, not the one that reply.sourceId names.",
        "anchor-may-be-repointed": "reply.sourceId may move to another message while the old source is still listed.",
        "renamed-anchor-unchecked": "The anchor is not compared once its old id is gone from the sources.",
        "immutable-first-item-only": "Immutable fields are checked only in the first activity of a batch.",
        "anchor-lost-on-update": "The anchor is recorded on creation, and an update clears the record.",
        "excerpt-immutable": "A change to the anchor's excerpt is refused.",
        "reply-sources-fixed": "Adding a source to a reply, or removing one, is refused.",
    },
    "cursor": {
        "cursor-never-stale": "A cursor still works after a change.",
        "cursor-bound-to-count": "A cursor is bound to the number of activities, so an update leaves it valid.",
        "cursor-bound-to-matches": "A filtered cursor goes stale only when one of its own activities changes.",
        "stale-cursor-restarts": "A stale cursor gives the first page.",
        "garbled-cursor-restarts": "A garbled cursor gives the first page.",
        "cursor-ignores-filter": "A cursor is accepted with another filter.",
        "cursor-skips-one": "The cursor points past the row that was fetched to look ahead.",
        "last-item-lost": "No cursor is given when exactly one activity remains.",
        "filtered-read-unpaged": "A filtered read stops at the limit and gives no cursor.",
        "default-limit-too-large": "With no limit given, a page holds up to 100 activities.",
        "cursor-resumes-by-locale": "Ids are sorted by bytes, but a cursor resumes by a comparison that ignores case.",
        "cursor-single-use": "A cursor is forgotten once it has been used.",
        "listing-capped": "An unfiltered read pages through the first 100 activities only.",
        "creation-order": "Activities are listed in order of creation, not of id.",
    },
    "concurrency": {
        "no-write-lock": "Writers take no lock, so several win at one revision and get the same new one.",
        "revision-read-before-lock": "The revision is read before the lock is taken, so several writers win in turn.",
        "receipt-read-before-lock": "The receipt is sought before the lock, so a simultaneous resend gets a conflict.",
        "busy-lock-fails": "A writer that finds the lock taken gets internal-error instead of waiting.",
        "half-batch-visible": "A reader can see a batch while only part of it is applied.",
        "refused-batch-visible": "A reader can see the writes of a batch that is then rolled back.",
        "page-and-revision-apart": "A page and its revision come from two snapshots.",
    },
    "durability": {
        "short-write-acknowledged": "A commit that only partly fits on the disk is acknowledged.",
        "memory-only": "Nothing is written to disk.",
        "write-behind": "Commits reach the disk half a second after they are acknowledged.",
        "receipts-in-memory": "Receipts are not written to disk.",
        "revision-not-restored": "The revision is 0 again after a restart.",
        "updates-not-saved": "Only the first version of an activity is written to disk.",
        "hash-salted-per-process": "The hash differs in each process, so a resend after a restart is a conflict.",
        "journal-read-as-latin1": "Text that is not ASCII comes back garbled after a restart.",
        "torn-batch": "Each activity is written to disk by itself, so a kill can leave part of a batch.",
        "receipt-saved-apart": "The receipt is written after the batch, so a kill can leave a batch without one.",
    },
}

_TRANSPORTS = {"log-on-stdout": "stdio", "receipts-per-session": "http", "receipt-after-reply": "http"}

FAULTS: dict[str, Fault] = {
    name: Fault(guarantee, description, _TRANSPORTS.get(name, "any"))
    for guarantee, faults in _BY_GUARANTEE.items()
    for name, description in faults.items()
}

# These need --shared. One such process that is never killed keeps the contract; two do not.
REPLICA_FAULTS: dict[str, Fault] = {
    "items-cached-per-replica": Fault("state", "A replica caches what it reads, until its own next write."),
    "revision-cached-per-replica": Fault("revision", "A read gives the revision of that replica's own last write."),
    "receipts-per-replica": Fault("idempotency", "A replica keeps its receipts in its own memory."),
    "cursor-signed-per-replica": Fault("cursor", "Cursors are signed with a secret that each process makes up."),
    "cursors-kept-per-replica": Fault("cursor", "A replica takes only the cursors that it remembers giving."),
    "lock-per-replica": Fault("concurrency", "The write lock keeps out only the writers of the same process."),
    "writes-need-every-replica": Fault("durability", "Writes fail while any replica is down."),
    "receipts-held-by-their-writer": Fault("durability", "A receipt is found only while its replica is up."),
}

DIALECTS: dict[str, str] = {
    # Results
    "text-only": "Results are JSON in a text block, with no structuredContent.",
    "other-tools": "The endpoint offers unrelated tools too.",
    "extra-fields": "Results have extra fields at every depth, and a clock that differs on each call, even a replay.",
    # Revisions
    "revision-jumps": "The revision rises by uneven steps.",
    "no-change-keeps-revision": "A publish that changes nothing succeeds and keeps the revision.",
    # Which error wins
    "schema-before-size": "invalid-input wins over payload-too-large.",
    "key-before-schema": "idempotency-conflict wins over invalid-input.",
    "revision-before-schema": "revision-conflict wins over invalid-input.",
    "revision-before-key": "revision-conflict wins over idempotency-conflict, though not over a replay.",
    "immutable-before-revision": "immutable-field wins over revision-conflict.",
    # Input
    "blank-text-refused": "Text that is only white space is refused.",
    "dot-path-refused": "A path with a . segment, such as ./a, is refused.",
    "backslash-refused": "A path with a backslash is refused.",
    "long-reason-refused": "A reason over 2,000 characters is refused.",
    "utf16-lengths": "Lengths count UTF-16 units.",
    "lenient-dates": "A time without seconds is accepted.",
    "strict-dates": "A time with a lower-case t or z, or a leap second, is refused.",
    # Immutable fields
    "recipient-immutable": "A change to reply.recipientName is refused.",
    "anchor-id-immutable": "Renaming the anchor source's own id is refused.",
    # Reading
    "cursor-binds-limit": "A cursor is refused with another limit.",
    "garbled-cursor-stale": "A garbled cursor gives stale-cursor.",
    "foreign-cursor-stale": "A cursor from another filter gives stale-cursor.",
    "empty-cursor-refused": "An empty cursor is refused.",
    "empty-filter-refused": "An empty activityIds is refused.",
    "empty-filter-means-all": "An empty activityIds is no filter.",
    "repeated-ids-refused": "An id that is repeated in activityIds is refused.",
    "repeated-ids-kept": "An id that is repeated in activityIds is answered each time.",
    "missing-on-first-page": "missingActivityIds is empty on later pages.",
    "locale-order": "Ids sort as in a dictionary: case, accents and punctuation only break ties.",
    "short-pages": "A page holds about half of what it could.",
    "trailing-empty-page": "Every full page has a cursor, so a read may end with an empty page.",
    # The wire
    "sse": "HTTP responses are event streams, with comments and a notification before the result.",
    "no-sessions": "No Mcp-Session-Id is issued.",
    "protocol-2025-03-26": "Only protocol 2025-03-26 is spoken, which has batches and no structuredContent.",
    "protocol-2026-07-28": "Only protocol 2026-07-28 is spoken: server/discover, no initialize and no sessions.",
    # Several at once
    "production": "Everything that was measured in a production TypeScript implementation.",
}

PRODUCTION = (
    "text-only",
    "other-tools",
    "extra-fields",
    "blank-text-refused",
    "dot-path-refused",
    "backslash-refused",
    "long-reason-refused",
    "cursor-binds-limit",
    "utf16-lengths",
    "lenient-dates",
    "strict-dates",
)
