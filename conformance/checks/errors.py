"""The form of a refusal."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from troth.conformance.cases import changes, invalid
from troth.conformance.cases.case import Case
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, Travel, any_tool, check, creates, validates_input
from troth.conformance.driver.convoy import quiet
from troth.conformance.driver.expect import answered, wrong_error
from troth.conformance.driver.payloads import request_for
from troth.conformance.driver.reply_forms import wrong_form
from troth.conformance.driver.store import Store
from troth.conformance.findings import (
    Violation,
    judged_elsewhere,
)
from troth.contract.documents.values import JsonObject, compact, replaced

_MARKER = "zq7marker"


def plain_defects(subject: ToolUnderTest) -> Iterator[Case[Payload]]:
    return islice(chain(invalid.omissions(subject), invalid.ranges(subject)), 1)


@check(
    "errors/invalid-input",
    validates_input,
    cases=plain_defects,
    writes="as the tool does",
    gentle=True,
    items=0,
    travels=Travel.WITH_OTHERS,
)
async def invalid_input(store: Store, payload: Payload) -> None:
    """Input that breaks the schema is refused in the contract's own form, with the code declared for it."""
    request, _ = await request_for(store, payload)
    async with quiet():
        call = answered(await store.send(request))
    if call.ok:
        raise judged_elsewhere("the input was accepted")
    if violation := wrong_form(call):
        raise violation
    if not call.has(declared := store.invalid_error):
        raise Violation("Bad input gets another code.", declared, call.summary, symptom=wrong_error(call, declared))


def assert_well_formed(store: Store, *, ok: bool) -> None:
    if found := store.run.validator.first_wrong(store.tool.name, ok=ok):
        store.recording.show_only(found[:1])
        raise replace(found[1], needs_whole_run=True)


@check("errors/form", any_tool, writes=False, phase=Phase.REVIEW)
async def form(store: Store) -> None:
    """Every refusal in the run is marked `isError`, and its body fits the error schema."""
    assert_well_formed(store, ok=False)


def marked_refusals(subject: ToolUnderTest) -> Iterator[Case[changes.Update]]:
    """An item with a marker in all its plain text, refused for each kind of reason."""

    def marked(item: JsonObject) -> JsonObject:
        for location, _ in subject.items.plain_texts(item):
            item = replaced(item, location, _MARKER)
        return item

    full = marked(subject.items.all[-1])
    for location, schema in islice(subject.items.plain_texts(full), 2):
        if "maxLength" in schema:
            too_long = replaced(full, location, (_MARKER * schema["maxLength"])[: schema["maxLength"] + 1])
            yield Case("text that is too long", changes.Update({}, too_long))
        yield Case("text in an array", changes.Update({}, replaced(full, location, [_MARKER])))
    for case in invalid.bad_items(subject)[1:]:
        yield Case(case.label, changes.Update({}, marked(case.value)))
    for change in islice(changes.refused(subject), 1):
        yield Case(change.label, replace(change.value, after=marked(change.value.after)))


def promises_silence(subject: ToolUnderTest) -> bool:
    return creates(subject) and not subject.contract.errors.echoes_input


@check("errors/no-echo", promises_silence, cases=marked_refusals, items=0.2, travels=Travel.WITH_OTHERS)
async def no_echo(store: Store, update: changes.Update) -> None:
    """A refusal does not repeat the text that was sent."""
    before, after = store.new_pair(update)
    if update.before:
        await store.put(before)
    async with quiet():
        call = answered(await store.send(store.request(after)))
    if not call.ok and _MARKER in compact(call.response):
        raise Violation("A refusal repeats the text that was sent.", f"no {_MARKER} in the reply", "it is there")
