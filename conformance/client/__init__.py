"""Reach the implementation under test.

This is a client of its own rather than the SDK's, because checks choose the exact bytes of a request, drop
connections, and must see a reply as it was sent.
"""
