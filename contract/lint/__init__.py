"""Mistakes in a contract that still loads."""
