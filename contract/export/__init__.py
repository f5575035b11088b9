"""A contract in the forms that clients and tools read."""
