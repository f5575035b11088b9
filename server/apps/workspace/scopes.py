"""Which caller holds which scope: what the contracts declare, less what the owner has withheld."""

from collections.abc import Container, Sequence

from sqlalchemy import Connection

from troth.contract.format.manifest import Scope, Tool
from troth.server.apps.workspace import NAME
from troth.server.callers import AGENTS, Caller, Role
from troth.server.failures import Denial, SetupError
from troth.server.storage.collections import StoredCollection

WITHHELD = "withheld"


def key(role: str, scope: str) -> str:
    return f"{role} {scope}"


def withheld(connection: Connection) -> set[str]:
    return {record.id for record in StoredCollection(connection, NAME, WITHHELD).scan()}


def allows(role: Role, scope: Scope, withheld: Container[str] = ()) -> bool:
    return role == "ui" or (role in AGENTS and not scope.owner_only and key(role, scope.name) not in withheld)


def require_agreement(tools: Sequence[Tool]) -> None:
    """A contract that borrows the name of an owner's scope would otherwise open its tool to every caller."""
    owners = {tool.scope.name for tool in tools if tool.scope.owner_only}
    for tool in tools:
        if tool.scope.name in owners and not tool.scope.owner_only:
            raise SetupError(
                f"{tool.name} has the scope {tool.scope.name}, which another contract keeps for the owner. "
                'Declare it with "ownerOnly": true, or use another scope.'
            )


def require_declared(caller: Caller, scope: Scope) -> None:
    if not allows(caller.role, scope):
        message = f"Only the owner may do this, since it needs the scope {scope.name}. Ask them to."
        raise Denial(f"{caller.role} lacks {scope.name}", message)


def require(connection: Connection, caller: Caller, scope: Scope) -> None:
    if not caller.is_owner and StoredCollection(connection, NAME, WITHHELD).existing([key(caller.role, scope.name)]):
        message = f"The owner has withheld the scope {scope.name} from {caller.role} callers. Ask them for it."
        raise Denial(f"{scope.name} is withheld from {caller.role}", message)
