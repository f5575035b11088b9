"""What the owner decides and oversees, whichever contracts are served: approvals, scopes, access and the audit log."""

from collections.abc import Mapping
from typing import ClassVar, get_args

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Scope
from troth.server.handlers import subjects
from troth.server.handlers.approvals import Approvals
from troth.server.handlers.callers import AGENTS, Role
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.collection import Collection
from troth.server.handlers.external_calls import ExternalCalls
from troth.server.handlers.grants import Grants
from troth.server.handlers.transaction import Transaction
from troth.server.storage import audit_rows, tokens
from troth.server.storage.collections import StoredCollection

_WITHHELD = "withheld"


class Controls:
    callers: ClassVar[tuple[str, ...]] = get_args(Role)
    agents: ClassVar[tuple[str, ...]] = AGENTS
    outcomes: ClassVar[tuple[str, ...]] = get_args(audit_rows.Result)
    audit_days: ClassVar[int] = audit_rows.RETENTION.days

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    @property
    def approvals(self) -> Approvals:
        return Approvals(self._transaction)

    @property
    def external_calls(self) -> ExternalCalls:
        return ExternalCalls(self._transaction)

    @property
    def grants(self) -> Grants:
        return Grants(self._transaction)

    def allows(self, caller: str, scope: Scope) -> bool:
        """What the contracts declare, less what the owner had withheld when the transaction began."""
        if caller == "ui" or not is_granted(caller, scope):
            return is_granted(caller, scope)
        # Every call asks this, so it goes straight to the store.
        self._transaction.effects.read.add(address := (SERVER_STATE, _WITHHELD))
        return not StoredCollection(self._transaction.connection, *address).has(f"{caller} {scope.name}")

    def grant(self, caller: str, scope: str, *, granted: bool) -> None:
        # Any other name is only somebody's text, which an audit row never holds.
        named = scope if scope in self._scope_names() else "(not served)"
        self._transaction.effects.subjects += [
            {"scope granted" if granted else "scope withheld": named},
            {"caller": caller},
        ]
        if granted:
            self._withheld.delete(f"{caller} {scope}")
        else:
            self._withheld.put({"id": f"{caller} {scope}"})

    def tokens(self) -> list[tokens.Token]:
        return tokens.listed(self._transaction.connection)

    def audit(
        self, limit: int, where: Mapping[str, str] | None = None, *, item_id: str = "", before: str = "", kind: str = ""
    ) -> list[JsonObject]:
        """Each row has `subjects`, with a `kind` and a `name`, and their names alone as `ids`."""
        kinds = subjects.own_kinds(each.contract for each in self._transaction.setting.spaces.values())
        about = audit_rows.About(item_id, kind, [tool for tool, own in kinds.items() if own == kind])
        rows = audit_rows.newest(self._transaction.connection, limit, where or {}, about, before)
        for row in rows:
            row["subjects"] = [subjects.as_subject(each, kinds.get(row["action"], "")) for each in row["ids"]]
            row["ids"] = [each.name for each in row["subjects"]]
        return rows

    def _scope_names(self) -> set[str]:
        spaces = self._transaction.setting.spaces.values()
        return {tool.scope.name for space in spaces for tool in space.contract.tools.values()}

    @property
    def _withheld(self) -> Collection:
        return self._transaction.collection(SERVER_STATE, _WITHHELD)


def is_granted(caller: str, scope: Scope) -> bool:
    """By the contracts alone."""
    return caller == "ui" or (caller in AGENTS and not scope.owner_only)
