"""The one path of every call, on every surface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from troth.contract import load
from troth.contract.documents.explain import schema_problems
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.contract.validation.verdict import Judgement, judge
from troth.server import guarantees, logs
from troth.server.apps.workspace import NAME as WORKSPACE
from troth.server.apps.workspace import approvals, scopes
from troth.server.audit import AuditLog, Entry, record_with
from troth.server.call import Call
from troth.server.callers import Caller
from troth.server.changes import Changes
from troth.server.failures import Denial, KeyTooLong, Refusal, SetupError, StoreError
from troth.server.handlers import Handler, Outside, as_object, handlers_for, prepare_store
from troth.server.outside import act, look
from troth.server.revisions import with_revisions
from troth.server.settings import Settings
from troth.server.storage.store import Store
from troth.server.waiting import CallerGone, Line, Waiting, Waits

_PROBLEMS_SHOWN = 10

_CallOn = Callable[[Connection], Call]


@dataclass(frozen=True)
class Action:
    contract: Contract
    tool: Tool
    handler: Handler

    def refusal(self, code: str, message: str) -> "Outcome":
        return Outcome(self.contract.errors.body(code, message), code)


@dataclass(frozen=True)
class Outcome:
    body: JsonObject
    error: str | None = None
    replayed: bool = False


class BrokenResult(Exception):
    """A handler's result is outside its contract."""


class CannotList(Exception):
    """The store failed, so it is not known which tools the caller may see."""


class Pipeline:
    def __init__(
        self, store: Store, served: Sequence[tuple[Contract, Mapping[str, Handler]]], settings: Settings | None = None
    ) -> None:
        self.store, self.audit, self.changes = store, AuditLog(store), Changes(store)
        self.settings, self.waits = settings or Settings(), Waits(store, self.changes)
        self.contracts = [contract for contract, _ in served]
        if any(each.name == WORKSPACE and not each.is_bundled for each in self.contracts):
            raise SetupError(f"Approvals and scopes are stored under the name {WORKSPACE}. Give your contract another.")
        self.workspace = next((each for each in self.contracts if each.name == WORKSPACE), None) or load(WORKSPACE)
        actions = [Action(each, tool, handlers[tool.name]) for each, handlers in served for tool in each.tools.values()]
        if self.workspace not in self.contracts:
            # The pages need the owner's part of it, whichever contracts were asked for.
            handlers, tools = handlers_for(self.workspace), self.workspace.tools.values()
            actions += [Action(self.workspace, tool, handlers[tool.name]) for tool in tools if tool.scope.owner_only]
        self.actions: dict[str, Action] = {}
        for action in actions:
            if self.actions.setdefault(action.tool.name, action) is not action:
                raise SetupError(f"Two of the contracts have a tool named {action.tool.name}. Serve them apart.")
        scopes.require_agreement([each.tool for each in actions])
        for contract in self.contracts:
            prepare_store(store, contract)

    async def close(self) -> None:
        await self.waits.close()
        await self.audit.close()

    async def listed_for(self, caller: Caller) -> list[Action]:
        """The tools that a model is shown: those that it may see, and may call."""
        try:
            withheld = await self.store.read(scopes.withheld)
        except Exception as error:
            log_failure("tools/list", error)
            raise CannotList from None
        visible = (each for each in self.actions.values() if each.tool.agent_visible)
        return [each for each in visible if scopes.allows(caller.role, each.tool.scope, withheld)]

    def record_unknown_tool(self, caller: Caller) -> None:
        """The name is the caller's text, so it is left out."""
        self.audit.record_call(Entry("(unknown tool)", caller), "refused", "unknown tool")

    async def call(
        self, action: Action, arguments: Json, caller: Caller, *, page_bytes: int = 0, line: Line | None = None
    ) -> Outcome:
        entry = Entry(action.tool.name, caller)
        try:
            _, arguments, spelled = await self._admitted(action, arguments, caller)
            entry.ids = _ids_named(action.tool, arguments)

            def call_on(connection: Connection) -> Call:
                scopes.require(connection, caller, action.tool.scope)
                call = Call(action.contract, action.tool, arguments, caller, connection, self.settings, page_bytes)
                call.canonical_arguments = spelled
                return call

            if action.tool.effect == "read":
                outcome = await self._read(action, call_on)
            elif action.tool.effect == "wait":
                outcome = await self._wait(action, arguments, call_on, entry, line)
            else:
                outcome = await self._write(action, call_on, entry)
            if (outcome.replayed or action.tool.effect == "read") and _is_audited(action.tool, caller):
                self.audit.record(entry.row("replayed" if outcome.replayed else "ok"))
            return outcome
        except Denial as denial:
            self.audit.record(entry.row("denied", denial.reason))
            return action.refusal(denial.code, denial.message)
        except Refusal as refusal:
            self.audit.record(entry.row("refused", refusal.code))
            return action.refusal(refusal.code, refusal.message)
        except KeyTooLong:
            self.audit.record(entry.row("refused", code := action.contract.errors.invalid))
            return action.refusal(code, "$: an id or key is too long for this server's store; use a shorter one [id]")
        except CallerGone:
            self.audit.record(entry.row("refused", "the caller gave up"))
            return action.refusal(action.contract.errors.invalid, "The wait was cancelled, or its connection closed.")
        except Exception as error:
            log_failure(action.tool.name, error)
            errors = action.contract.errors
            code = (isinstance(error, StoreError) and errors.unavailable) or errors.internal or "internal-error"
            self.audit.record(entry.row("failed", code))
            return action.refusal(code, "The server could not finish the call. Send the same request again.")
        finally:
            entry.log()

    async def _admitted(self, action: Action, arguments: Json, caller: Caller) -> Judgement:
        """`arguments` may be a surface's own Refusal of a body that it could not parse."""
        scopes.require_declared(caller, action.tool.scope)
        if not isinstance(arguments, Refusal):
            judgement = judge(action.contract, action.tool, arguments, most=_PROBLEMS_SHOWN + 1)
            if not (verdict := judgement.verdict).code:
                return judgement
            lines = [str(problem) for problem in verdict.problems[:_PROBLEMS_SHOWN]]
            if len(verdict.problems) > _PROBLEMS_SHOWN:
                lines.append("Further problems are not shown.")
            arguments = Refusal(verdict.code, "\n".join(lines))
        # The scope comes first. A valid call has it checked in its own transaction, which saves it a second one.
        await self.store.read(lambda connection: scopes.require(connection, caller, action.tool.scope))
        raise arguments

    async def _read(self, action: Action, call_on: _CallOn) -> Outcome:
        result = await self.store.read(lambda connection: _handled(action, call_on(connection)))
        return Outcome(await self._acted(action, result) if isinstance(result, Outside) else result)

    async def _wait(
        self, action: Action, arguments: JsonObject, call_on: _CallOn, entry: Entry, line: Line | None
    ) -> Outcome:
        def attempt(call: Call) -> JsonObject:
            result = _handled(action, call)
            assert not isinstance(result, Outside)
            return result

        def commit(call: Call) -> None:
            call.save()
            record_with(call.connection, entry.row("ok"))

        waiting = Waiting(action.tool, arguments, line or Line(), call_on, attempt, commit)
        return Outcome(await self.waits.result(waiting))

    async def _write(self, action: Action, call_on: _CallOn, entry: Entry) -> Outcome:
        outcome = await self.store.write(lambda connection: self._guarded(action, call_on(connection), entry))
        self.changes.notify()
        if isinstance(outcome, Outcome):
            return outcome
        outside, receipt = outcome
        try:
            result = await self._acted(action, outside)
        except Exception as error:
            log_failure(action.tool.name, error)
            return Outcome(as_object(outside.unknown))
        try:
            await self.store.write(lambda connection: receipt.save(connection, result))
        except StoreError as error:
            # The caller still learns the outcome. A resend would be told that it is unknown.
            log_failure(action.tool.name, error)
        return Outcome(result)

    def _guarded(self, action: Action, call: Call, entry: Entry) -> Outcome | tuple[Outside, guarantees.ReceiptSlot]:
        receipt = guarantees.ReceiptSlot(call)
        if (earlier := receipt.earlier_result()) is not None:
            return Outcome(earlier, replayed=True)
        guarantees.require_parents(call)
        guarantees.require_current_revision(call)
        guarantees.require_writable_items(call)
        if call.tool.requires_confirmation and (
            waiting := approvals.use_or_request(self.workspace, call, receipt.fingerprint)
        ):
            # Returned rather than raised, because the request for approval has to commit.
            record_with(call.connection, entry.row("refused", waiting.code))
            return action.refusal(waiting.code, waiting.message)
        result = _handled(action, call)
        body = _checked(action.tool, as_object(result.unknown)) if isinstance(result, Outside) else result
        call.save()
        receipt.save(call.connection, body)
        if _is_audited(action.tool, call.caller):
            entry.ids = entry.ids or _ids_made(action.tool, body)
            record_with(call.connection, entry.row("ok", permanent=True))
        return (result, receipt) if isinstance(result, Outside) else Outcome(body)

    async def _acted(self, action: Action, outside: Outside) -> JsonObject:
        on_a_thread = look if action.tool.effect == "read" else act
        return _checked(action.tool, as_object(await on_a_thread(outside.act)))


def _is_audited(tool: Tool, caller: Caller) -> bool:
    """All but what the owner's pages do by themselves: their reads, and their reports of the screen."""
    return caller.surface != "page" or (tool.effect != "read" and tool.audited)


def _ids_named(tool: Tool, arguments: JsonObject) -> list[str]:
    if tool.writes:
        return [str(each) for each in map(tool.writes.id.get, tool.writes.items.get(arguments)) if each is not None]
    return [each for reads in tool.reads if reads.by_ids for each in reads.by_ids.get(arguments) or ()]


def _ids_made(tool: Tool, result: JsonObject) -> list[str]:
    return list(map(str, tool.writes.ids.values(result))) if tool.writes and tool.writes.ids else []


def _handled(action: Action, call: Call) -> JsonObject | Outside:
    guarantees.require_wanted_item(call)
    if call.tool.effect in ("read", "wait"):
        # A write's parents were checked ahead of its other guarantees.
        guarantees.require_parents(call)
    result = action.handler(call)
    return result if isinstance(result, Outside) else _checked(action.tool, with_revisions(call, result))


def _checked(tool: Tool, result: JsonObject) -> JsonObject:
    if not tool.output.accepts(result):
        raise BrokenResult(str(next(schema_problems(tool.output, result), "")))
    return result


def log_failure(action: str, error: Exception) -> None:
    if isinstance(error, StoreError):
        logs.error("store-failed", action=action, code=error.code)
    else:
        problem = str(error) if isinstance(error, BrokenResult) else None
        logs.error("call-failed", action=action, **logs.origin_of(error), problem=problem)
