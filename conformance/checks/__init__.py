"""The checks, in files by guarantee. Importing a file registers its checks."""

import importlib

# The order in which they run and are reported. Paging comes before the checks that fill the store.
GUARANTEES = (
    "protocol",
    "errors",
    "state",
    "revision",
    "idempotency",
    "cursor",
    "immutability",
    "atomicity",
    "delivery",
    "input",
    "concurrency",
    "durability",
    "owner",
)

for _file in (*GUARANTEES, "lifecycle", "item_revision", "parents", "log", "replicas"):
    importlib.import_module(f"{__name__}.{_file}")


def rank(guarantee: str) -> int:
    return GUARANTEES.index(guarantee) if guarantee in GUARANTEES else len(GUARANTEES)
