"""OAuth for MCP clients. The protocol is the SDK's; what is stored, and who may consent, is decided here."""
