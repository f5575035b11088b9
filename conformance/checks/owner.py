"""The owner's actions. Their rules are a contract's scenarios; this is what holds for any contract."""

from troth.conformance.checks.registry import check
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation


@check("owner/not-listed", lambda subject: subject.tool.is_owners, writes=False, as_owner=True)
async def not_listed(store: Store) -> None:
    """An action that only the owner may take is not offered over MCP."""
    if any(store.tool.name in each.tools for each in store.run.client.replicas):
        raise Violation("The server offers an agent one of the owner's actions.", "not in tools/list", "listed")
