"""The path of a call: scopes, guarantees, approvals, waits and audit, and the upkeep that follows a write."""
