"""The one path of every call, on every surface."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from troth.contract.explain import schema_problems
from troth.contract.manifest import Contract, Tool
from troth.contract.values import Json, JsonObject
from troth.contract.verdict import judge
from troth.server import guarantees
from troth.server.failures import Refusal, SetupError
from troth.server.handlers import Call, Handler, Read, Write
from troth.server.storage.store import Store

log = logging.getLogger("troth")

_PROBLEMS_SHOWN = 10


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


class BrokenResult(Exception):
    """A handler's result is outside its contract."""


class Pipeline:
    def __init__(self, store: Store, served: Sequence[tuple[Contract, Mapping[str, Handler]]]) -> None:
        self.store = store
        self.contracts = [contract for contract, _ in served]
        self.actions: dict[str, Action] = {}
        for contract, handlers in served:
            for name, tool in contract.tools.items():
                if name in self.actions:
                    raise SetupError(f"Two of the contracts have a tool named {name}. Serve them apart.")
                self.actions[name] = Action(contract, tool, handlers[name])

    async def call(self, action: Action, arguments: Json, *, page_bytes: int = 0) -> Outcome:
        try:
            arguments = _admitted(action, arguments)
            if action.tool.effect == "read":
                return Outcome(await self.store.read(lambda db: _read(db, action, arguments, page_bytes)))
            return Outcome(await self.store.write(lambda db: _write(db, action, arguments)))
        except Refusal as refusal:
            return action.refusal(refusal.code, refusal.message)
        except Exception as error:
            _log_failure(action.tool, error)
            code = action.contract.errors.internal or "internal-error"
            return action.refusal(code, "The server could not finish the call. Send the same request again.")


def _admitted(action: Action, arguments: Json) -> JsonObject:
    verdict, admitted = judge(action.contract, action.tool, arguments, most=_PROBLEMS_SHOWN + 1)
    if verdict.code:
        lines = [str(problem) for problem in verdict.problems[:_PROBLEMS_SHOWN]]
        if len(verdict.problems) > _PROBLEMS_SHOWN:
            lines.append("Further problems are not shown.")
        raise Refusal(verdict.code, "\n".join(lines))
    return admitted  # type: ignore[no-any-return]


def _read(connection: Connection, action: Action, arguments: JsonObject, page_bytes: int) -> JsonObject:
    return _handled(action, arguments, Read(action.contract, action.tool, arguments, connection, page_bytes))


def _write(connection: Connection, action: Action, arguments: JsonObject) -> JsonObject:
    call = Call(action.contract, action.tool, arguments, connection)
    receipt = guarantees.ReceiptSlot(call)
    if (earlier := receipt.earlier_result()) is not None:
        return earlier
    write = Write(call)
    guarantees.require_current_revision(call, write.revision - 1)
    guarantees.require_immutables_kept(call, write)
    result = _handled(action, arguments, write)
    write.save()
    receipt.save(result)
    return result


def _handled(action: Action, arguments: JsonObject, call: Read | Write) -> JsonObject:
    result = action.handler(arguments, call)
    if problem := next(schema_problems(action.tool.output, result, first_only=True), None):
        raise BrokenResult(str(problem))
    return result


def _log_failure(tool: Tool, error: Exception) -> None:
    # Most exceptions quote the values that caused them, and no log may hold a caller's text.
    detail = error.orig if isinstance(error, OperationalError) else error if isinstance(error, BrokenResult) else ""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    log.error("%s failed: %s %s (%s:%s)", tool.name, type(error).__name__, detail, frame.filename, frame.lineno)
