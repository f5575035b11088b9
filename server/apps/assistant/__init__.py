"""The built-in assistant. Only the owner's pages start it, and the model's SDK is imported at its first call."""

CONTRACT = "workspace"
"""It has no tools of its own, and keeps its data beside the settings."""
CALLER = "agent"
