"""The error for a request that a server turns down."""

from mcp.server.mcpserver.exceptions import ToolError


class RefusalError(ToolError):
    """Nothing was changed, and the message says why."""
