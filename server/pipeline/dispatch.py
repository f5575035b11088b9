"""The one path of every call, on every surface."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.contract.validation.verdict import Judgement, judge
from troth.server import logs
from troth.server.failures import Denial, KeyTooLong, Refusal, SetupError, StoreError
from troth.server.handlers import subjects
from troth.server.handlers.call import Call, Outside
from troth.server.handlers.callers import Caller
from troth.server.handlers.saving import save
from troth.server.handlers.server import Outcome
from troth.server.handlers.transaction import Setting, Transaction
from troth.server.pipeline import approvals, guarantees, scopes
from troth.server.pipeline.acting import Act, record_answer
from troth.server.pipeline.audit import AuditLog, Entry
from troth.server.pipeline.handler import Handler
from troth.server.pipeline.loading import Served
from troth.server.pipeline.outside import look
from troth.server.pipeline.revisions import with_revisions
from troth.server.pipeline.starting import prepare
from troth.server.pipeline.transactions import Transactions
from troth.server.pipeline.waiting import CallerGone, WaitChannel, Waiting
from troth.server.pipeline.waits import Waits
from troth.server.storage import audit_rows
from troth.server.storage.store import Store

_PROBLEMS_SHOWN = 10

_CallIn = Callable[[Transaction], Call]


@dataclass(frozen=True)
class Action:
    contract: Contract
    tool: Tool
    handler: Handler

    def refusal(self, code: str, message: str) -> Outcome:
        return Outcome(self.contract.errors.body(code, message), code)


class CannotList(Exception):
    """The store failed, so it is not known which tools the caller may see."""


class Pipeline:
    def __init__(self, store: Store, served: Sequence[Served], allow_read: Sequence[Path] = ()) -> None:
        self.spaces = {each.space.contract.name: each.space for each in served}
        self.contracts = [each.space.contract for each in served if each.is_asked_for]
        self.store, self.audit = store, AuditLog(store)
        self.transactions = Transactions(store, Setting(self.spaces, allow_read))
        self.waits = Waits(self.transactions)
        self.actions: dict[str, Action] = {}
        for space, handlers, _ in served:
            for name, handler in handlers.items():
                if name in self.actions:
                    raise SetupError(f"Two of the contracts have a tool named {name}. Serve them apart.")
                self.actions[name] = Action(space.contract, space.contract.tools[name], handler)
        scopes.require_agreement([each.tool for each in self.actions.values()])
        for space in self.spaces.values():
            prepare(self.transactions, space)

    @property
    def has_waits(self) -> bool:
        return any(each.tool.waits for each in self.actions.values())

    def hurry(self) -> None:
        """The process is to stop. Calls in hand finish, unless they wait or are stuck."""
        self.waits.stop()
        self.store.hurry()

    async def close(self) -> None:
        self.hurry()
        await self.waits.close()
        self.transactions.upkeep.close()
        await self.audit.close()

    async def listed_for(self, caller: Caller) -> list[Action]:
        """The tools that a model is shown: those that it may see, and may call."""

        def allowed(transaction: Transaction) -> list[Action]:
            visible = (each for each in self.actions.values() if each.tool.agent_visible)
            return [each for each in visible if scopes.allows(transaction, caller, each.tool.scope)]

        try:
            return await self.transactions.read(allowed)
        except Exception as error:
            logs.failure("tools/list", error)
            raise CannotList from None

    def record_unknown_tool(self, caller: Caller) -> None:
        """The name is the caller's text, so it is left out."""
        self.audit.record_call(Entry("(unknown tool)", caller), "refused", "unknown tool")

    async def call(
        self,
        action: Action,
        arguments: Json,
        caller: Caller,
        *,
        page_bytes: int = 0,
        channel: WaitChannel | None = None,
        is_large: bool = False,
    ) -> Outcome:
        """Large arguments are judged on a thread."""
        entry = Entry(action.tool.name, caller)
        try:
            _, arguments, spelled = await self._admitted(action, arguments, caller, is_large)
            entry.ids = subjects.named_by(action.contract, action.tool, arguments)

            def call_in(transaction: Transaction) -> Call:
                scopes.require(transaction, caller, action.tool.scope)
                call = Call(transaction, action.contract.name, action.tool, arguments, caller, page_bytes)
                call.canonical_arguments = spelled
                return call

            if action.tool.effect == "read":
                outcome = await self._read(action, call_in)
            elif action.tool.effect == "wait":
                outcome = await self._wait(action, arguments, call_in, entry, channel or WaitChannel())
            else:
                outcome = await self._write(action, call_in, entry)
            if (outcome.replayed or action.tool.effect == "read") and _is_audited(action.tool, caller):
                self.audit.record(entry.row("replayed" if outcome.replayed else "ok"))
            return outcome
        except Denial as denial:
            self.audit.record(entry.row("denied", denial.reason))
            return action.refusal(denial.code, denial.message)
        except Refusal as refusal:
            self.audit.record(entry.row("refused", refusal.code))
            return action.refusal(refusal.code, str(refusal.message))
        except KeyTooLong:
            self.audit.record(entry.row("refused", code := action.contract.errors.invalid))
            return action.refusal(code, "$: an id or key is too long for this server's store; use a shorter one [id]")
        except CallerGone:
            self.audit.record(entry.row("refused", "the caller gave up"))
            return action.refusal(action.contract.errors.invalid, "The wait was cancelled, or its connection closed.")
        except Exception as error:
            logs.failure(action.tool.name, error)
            errors = action.contract.errors
            code = (isinstance(error, StoreError) and errors.unavailable) or errors.internal or "internal-error"
            self.audit.record(entry.row("failed", code))
            return action.refusal(code, "The server could not finish the call. Send the same request again.")
        finally:
            entry.log()

    async def _admitted(self, action: Action, arguments: Json, caller: Caller, is_large: bool) -> Judgement:
        """`arguments` may be a surface's own Refusal of a body that it did not parse."""
        scopes.require_declared(caller, action.tool.scope)
        if not isinstance(arguments, Refusal):
            judging = partial(judge, action.contract, action.tool, arguments, most=_PROBLEMS_SHOWN + 1)
            judgement = await asyncio.to_thread(judging) if is_large else judging()
            if not (verdict := judgement.verdict).code:
                return judgement
            lines = [str(problem) for problem in verdict.problems[:_PROBLEMS_SHOWN]]
            if len(verdict.problems) > _PROBLEMS_SHOWN:
                lines.append("Further problems are not shown.")
            arguments = Refusal(verdict.code, "\n".join(lines))
        # The scope comes first. A valid call has it checked in its own transaction, which saves it a second one.
        await self.transactions.read(lambda transaction: scopes.require(transaction, caller, action.tool.scope))
        raise arguments

    async def _read(self, action: Action, call_in: _CallIn) -> Outcome:
        result = await self.transactions.read(lambda each: _handled(action, call_in(each)), action.tool.name)
        if isinstance(result, Outside):
            return action.handler.checked(await look(partial(action.handler.act, result)))
        return result

    async def _wait(
        self, action: Action, arguments: JsonObject, call_in: _CallIn, entry: Entry, channel: WaitChannel
    ) -> Outcome:
        def attempt(call: Call) -> Outcome:
            result = _handled(action, call)
            assert not isinstance(result, Outside)
            return result

        def record(call: Call) -> None:
            audit_rows.save(call.transaction.connection, entry.row("ok"))

        return await self.waits.result(Waiting(action.tool, arguments, channel, call_in, attempt, record))

    async def _write(self, action: Action, call_in: _CallIn, entry: Entry) -> Outcome:
        result = await self.transactions.write(lambda each: _guarded(action, call_in(each), entry), action.tool.name)
        return await result.outcome(self.transactions) if isinstance(result, Act) else result


def _guarded(action: Action, call: Call, entry: Entry) -> Outcome | Act:
    """The transaction of a write."""
    connection, receipt = call.transaction.connection, guarantees.ReceiptSlot(call)
    if (earlier := receipt.earlier_result()) is not None:
        return Outcome(earlier, replayed=True)
    guarantees.require_parents(call)
    guarantees.require_current_revision(call)
    guarantees.require_writable_items(call)
    if call.tool.requires_confirmation and (
        waiting := approvals.use_or_request(call, receipt.fingerprint, action.handler.precheck)
    ):
        # Returned rather than raised, because the request for approval has to commit.
        audit_rows.save(connection, entry.row("refused", waiting.code))
        return action.refusal(waiting.code, waiting.message)
    guarantees.empty_new_parents(call)
    handled = _handled(action, call)
    result = Act(call, action.handler, handled, receipt, entry) if isinstance(handled, Outside) else handled
    outcome = result.unknown if isinstance(result, Act) else result
    save(call.transaction)
    receipt.save(connection, outcome)
    made = [] if any(isinstance(each, str) for each in entry.ids) else subjects.made_by(action.tool, outcome.body)
    entry.ids = [*made, *entry.ids, *call.transaction.effects.subjects]
    if isinstance(result, Act):
        result.begin(is_audited=_is_audited(action.tool, call.caller))
        return result
    reason = record_answer(call, outcome) if action.tool.effect == "external" else ""
    if _is_audited(action.tool, call.caller):
        audit_rows.save(connection, entry.row("ok", reason, permanent=True))
    return result


def _handled(action: Action, call: Call) -> Outcome | Outside:
    if call.tool.effect in ("read", "wait"):
        # A write's parents were checked ahead of its other guarantees.
        guarantees.require_wanted_item(call)
        guarantees.require_parents(call)
    result = action.handler(call)
    return result if isinstance(result, Outside) else action.handler.checked(with_revisions(call, result))


def _is_audited(tool: Tool, caller: Caller) -> bool:
    """All but what the owner's pages do by themselves: their reads, and their reports of the screen."""
    return caller.surface != "page" or (tool.effect != "read" and tool.audited)
