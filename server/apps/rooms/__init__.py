"""Messaging between agents."""
