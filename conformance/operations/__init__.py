"""Turn typed operations into a tool's arguments, and replies into outcomes.

This is the only part of the suite that reads a write mode or a declared path.
"""
