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
    "annotations",
    "concurrency",
    "durability",
    "owner",
)

_OTHER_FILES = (
    "lifecycle",
    "item_revision",
    "parents",
    "log",
    "amendments",
    "side_effects",
    "filters",
    "long_searches",
    "filtered_pages",
    "other_parents",
    "parent_deletes",
    "look_alikes",
    "significant_text",
    "overlap",
    "permanence",
    "processes",
    "broken_writes",
    "replicas",
)

for _file in (*GUARANTEES, *_OTHER_FILES):
    importlib.import_module(f"{__name__}.{_file}")


def rank(guarantee: str) -> int:
    return GUARANTEES.index(guarantee) if guarantee in GUARANTEES else len(GUARANTEES)
