"""The step of a call that asks whether its caller holds the tool's scope."""

from collections.abc import Sequence

from troth.contract.format.manifest import Scope, Tool
from troth.server.failures import Denial, SetupError
from troth.server.handlers import controls
from troth.server.handlers.callers import Caller
from troth.server.handlers.credentials import is_revoked
from troth.server.handlers.transaction import Transaction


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
    if not controls.is_granted(caller.role, scope):
        message = f"Only the owner may do this, since it needs the scope {scope.name}. Ask them to."
        raise Denial(f"{caller.role} lacks {scope.name}", message)
    if not _is_in_grant(caller, scope):
        message = f"The owner did not grant this client the scope {scope.name}. Sign in again, and ask for it."
        raise Denial(f"the grant lacks {scope.name}", message)


def require(transaction: Transaction, caller: Caller, scope: Scope) -> None:
    """In the call's own transaction, and so again each time that a wait looks."""
    if is_revoked(transaction, caller):
        raise Denial("revoked", "The token or sign-in of this call was revoked while it was open.")
    if not controls.Controls(transaction).allows(caller.role, scope):
        message = f"The owner has withheld the scope {scope.name} from {caller.role} callers. Ask them for it."
        raise Denial(f"{scope.name} is withheld from {caller.role}", message)


def allows(transaction: Transaction, caller: Caller, scope: Scope) -> bool:
    return _is_in_grant(caller, scope) and controls.Controls(transaction).allows(caller.role, scope)


def _is_in_grant(caller: Caller, scope: Scope) -> bool:
    granted = caller.credential and caller.credential.scopes
    return granted is None or scope.name in granted
