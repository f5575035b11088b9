"""Sign in as an MCP client would. The protocol is the SDK's, so only a run that signs in imports this."""
