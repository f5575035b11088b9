"""The inbox of tasks and replies."""
