"""The form of a refusal."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from troth.conformance.cases import changes, invalid
from troth.conformance.cases.case import Case
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Breach, Undecided
from troth.conformance.registry import any_tool, check, creator
from troth.conformance.sending import request_for
from troth.conformance.store import Store
from troth.conformance.watch import wrong_form
from troth.contract.documents.values import JsonObject, compact, replaced

_MARKER = "zq7marker"


def plain_defects(subject: Subject) -> Iterator[Case[Payload]]:
    return islice(chain(invalid.omissions(subject), invalid.ranges(subject)), 1)


@check("errors/invalid-input", any_tool, cases=plain_defects, writes="own", gentle=True, items=0)
async def invalid_input(store: Store, payload: Payload) -> None:
    """Input that breaks the schema is refused in the contract's own form, with the code declared for it."""
    call = await store.send((await request_for(store, payload))[0])
    if call.ok:
        raise Undecided("the input was accepted, which the input checks judge")
    if breach := wrong_form(call):
        raise breach
    if not call.has(declared := store.contract.errors.invalid):
        raise Breach(
            "Bad input gets another code.", declared, call.outcome, cause=f"{call.code} in place of {declared}"
        )


@check("errors/form", any_tool, writes=False, stage=3)
async def form(store: Store) -> None:
    """Every refusal in the run is marked `isError`, and its body fits the error schema."""
    store.run.watch.assert_well_formed(store.tool, store.trail, ok=False)


def marked_refusals(subject: Subject) -> Iterator[Case[changes.Update]]:
    """An item with a marker in all its plain text, refused for each kind of reason."""

    def marked(item: JsonObject) -> JsonObject:
        for location, _ in subject.plain_texts(item):
            item = replaced(item, location, _MARKER)
        return item

    full = marked(subject.templates[-1])
    for location, schema in islice(subject.plain_texts(full), 2):
        if "maxLength" in schema:
            too_long = replaced(full, location, (_MARKER * schema["maxLength"])[: schema["maxLength"] + 1])
            yield Case("text that is too long", changes.Update({}, too_long))
        yield Case("text in an array", changes.Update({}, replaced(full, location, [_MARKER])))
    for case in invalid.bad_items(subject)[1:]:
        yield Case(case.label, changes.Update({}, marked(case.value)))
    for change in islice(changes.refused(subject), 1):
        yield Case(change.label, replace(change.value, after=marked(change.value.after)))


def promises_silence(subject: Subject) -> object:
    return creator(subject) and not subject.contract.errors.echoes_input and subject.templates


@check("errors/no-echo", promises_silence, cases=marked_refusals, items=0.2)
async def no_echo(store: Store, update: changes.Update) -> None:
    """A refusal does not repeat the text that was sent."""
    item_id = store.run.fresh()
    if update.before:
        await store.write(store.subject.with_id(update.before, item_id))
    call = await store.send(store.request(store.subject.with_id(update.after, item_id)))
    if not call.ok and _MARKER in compact(call.response):
        raise Breach("A refusal repeats the text that was sent.", f"no {_MARKER} in the reply", "it is there")
