"""What the owner's pages call each kind of caller."""

# The role `agent` is the built-in assistant alone, though the owner thinks of MCP clients as agents.
CALLER_LABELS: dict[str, str] = {
    "ui": "You",
    "agent": "Built-in assistant",
    "mcp": "Agent over MCP",
    "http": "Script over HTTP",
    "anonymous": "Unknown caller",
}
