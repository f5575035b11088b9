"""The annotations that the tools declare."""

from mcp_types import ToolAnnotations

READ_ONLY = ToolAnnotations(read_only_hint=True)
IDEMPOTENT = ToolAnnotations(read_only_hint=False, idempotent_hint=True)
NOT_IDEMPOTENT = ToolAnnotations(read_only_hint=False, idempotent_hint=False)
