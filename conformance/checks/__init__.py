"""One file of checks per guarantee. Importing a file registers its checks."""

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
    "input",
    "concurrency",
    "durability",
    "owner",
)

for _guarantee in GUARANTEES:
    importlib.import_module(f"{__name__}.{_guarantee}")
