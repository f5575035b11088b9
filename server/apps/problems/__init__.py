"""Long-running problems, their sparks, and what can be learnt from how those turned out."""
