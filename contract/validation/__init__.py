"""The verdict on a payload: its size, its schema and the declared rules."""
