"""The names under which a run makes things."""

PREFIX = "troth-"
# Stands for a fresh name in derived cases. It is as long as one, so that a case at a length limit stays there.
STEM = f"{PREFIX}XXXXXXXXXXXXXX"
