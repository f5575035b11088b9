"""The built-in assistant. Only the owner's pages start it, and the model's SDK is imported at its first call."""

from troth.server.callers import Caller

AGENT = Caller("agent", "assistant")
