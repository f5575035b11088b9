"""The owner's actions. Their rules are a contract's scenarios; this is what holds for any contract."""

from troth.conformance.findings import Breach
from troth.conformance.registry import check
from troth.conformance.store import Store


@check("owner/not-listed", lambda subject: subject.tool.scope.owner_only, writes=False, as_owner=True)
async def not_listed(store: Store) -> None:
    """An action that only the owner may take is not offered over MCP."""
    if any(store.tool.name in each.tools for each in store.run.link.replicas):
        raise Breach("The server offers an agent one of the owner's actions.", "not in tools/list", "listed")
