"""The part of a write that happens in the outside world, and the record of what became of it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from troth.contract.documents.values import JsonObject, same, walk
from troth.contract.format.manifest import Tool
from troth.server import logs
from troth.server.failures import StoreError
from troth.server.handlers.call import Call, Outside
from troth.server.handlers.data import Data
from troth.server.handlers.external_calls import Ending, ExternalCalls
from troth.server.handlers.leases import RENEW_SECONDS
from troth.server.handlers.server import Outcome
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline.audit import Entry
from troth.server.pipeline.guarantees import ReceiptSlot
from troth.server.pipeline.handler import Handler
from troth.server.pipeline.outside import act
from troth.server.pipeline.transactions import Transactions
from troth.server.storage import audit_rows

_AUDITED_AS: dict[Ending, audit_rows.Result] = {
    "done": "ok",
    "answered": "ok",
    "failed": "failed",
    "unknown": "unknown",
}
# The event loop holds a task only weakly.
_running: set[asyncio.Task[Outcome]] = set()


class Act:
    """It is committed as unknown first, in its receipt and its audit row, so a crash leaves the truth."""

    def __init__(self, call: Call, handler: Handler, outside: Outside, receipt: ReceiptSlot, entry: Entry) -> None:
        self._call, self._handler, self._outside, self._receipt, self._entry = call, handler, outside, receipt, entry
        self._name = call.tool.name
        self._audit_row: int | None = None
        self.unknown = handler.checked(handler.as_object(outside.unknown), "`unknown` result")

    def begin(self, *, is_audited: bool) -> None:
        """In the call's own transaction."""
        call = self._call
        if is_audited:
            self._audit_row = audit_rows.add(call.transaction.connection, self._entry.row("unknown", permanent=True))
        _begin(call, self._audit_row, is_shown_by_its_app=call.caller.is_owner and bool(self._outside.settle))

    async def outcome(self, transactions: Transactions) -> Outcome:
        """It is stored even if the caller is gone by then."""
        _running.add(task := asyncio.create_task(self._run(transactions)))
        task.add_done_callback(_running.discard)
        return await asyncio.shield(task)

    async def _run(self, transactions: Transactions) -> Outcome:
        acting = asyncio.create_task(self._acted())
        while not (await asyncio.wait([acting], timeout=RENEW_SECONDS))[0]:
            with suppress(StoreError):
                await transactions.write(lambda each: ExternalCalls(each).renew(self._call.id), "(leases)")
        outcome = acting.result()
        ending, reason = self._judged(outcome.body)
        words = _declared_words(self._call.tool, outcome.body) if ending != "unknown" else ""
        # Before the store is asked, so that the log has it in any case.
        row = self._entry.row(_AUDITED_AS[ending], words, permanent=True)

        def record(transaction: Transaction) -> None:
            self._receipt.save(transaction.connection, outcome)
            ExternalCalls(transaction).end(self._call.id, ending, outcome.body, reason)
            if self._audit_row is not None:
                audit_rows.replace(transaction.connection, self._audit_row, row)

        def settle(transaction: Transaction) -> None:
            if self._outside.settle:
                self._outside.settle(Data(transaction, self._call.contract.name), outcome.body)
            record(transaction)

        # A fault in the app's own records must not cost the receipt. If both fail, a resend is told `unknown`.
        for work in (settle, record):
            try:
                await transactions.write(work, self._name)
                break
            except Exception as error:
                logs.failure(self._name, error)
        return replace(outcome, ending=ending)

    async def _acted(self) -> Outcome:
        try:
            return self._handler.checked(await act(partial(self._handler.act, self._outside)))
        except Exception as error:
            logs.failure(self._name, error)
            return self.unknown

    def _judged(self, result: JsonObject) -> tuple[Ending, str | None]:
        if same(result, self.unknown.body):
            return "unknown", None
        if not self._outside.failure:
            return "answered", None
        try:
            reason = self._outside.failure(result)
        except Exception as error:
            logs.failure(self._name, error)
            return "answered", None
        return ("done", None) if reason is None else ("failed", str(reason))


def record_answer(call: Call, outcome: Outcome) -> str:
    """Of an external call whose handler acted by itself, without an `Outside`. Gives its audit row's reason."""
    _begin(call, None, is_shown_by_its_app=False)
    call.controls.external_calls.end(call.id, "answered", outcome.body)
    return _declared_words(call.tool, outcome.body)


def _begin(call: Call, audit_row: int | None, *, is_shown_by_its_app: bool) -> None:
    who = {"caller": call.caller.role, "token": call.caller.token}
    what = {"tool": call.tool.name, "arguments": call.arguments, "auditRow": audit_row}
    was_approved = call.tool.requires_confirmation and not call.caller.is_owner
    showing = {"wasApproved": was_approved, "isShownByItsApp": is_shown_by_its_app}
    call.controls.external_calls.begin(call.id, who | what | showing)


def _declared_words(tool: Tool, result: JsonObject) -> str:
    """The result's values that its schema spells out, such as a status. Any other may be somebody's private text."""
    schemas = (node for _, node in walk(tool.output.document) if isinstance(node, dict))
    listed = (each["enum"] if isinstance(each.get("enum"), list) else [each.get("const")] for each in schemas)
    declared = [value for values in listed for value in values]
    return ", ".join(each for each in result.values() if isinstance(each, str) and each in declared)
