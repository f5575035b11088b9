"""Draft a contract from the tools that a server advertises. All that the server says is untrusted."""
