"""Derive the values that checks send from a contract's schemas and examples. Nothing here calls the target."""
