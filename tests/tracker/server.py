"""A stdio MCP server for the tracker's contract: `python -m tests.tracker.server --data DIR [SWITCH...]`.

A switch is one of the variants in `contract.py`, all of which keep their contract, or a fault from `faults.json`.
"""

import argparse
import json
import zlib
from pathlib import Path

from tests.boards.server import Refusal, Store, serve, validated
from tests.tracker.contract import PAGE, VARIANTS, manifest

FAULTS = json.loads(Path(__file__).with_name("faults.json").read_bytes())
PARENTS = {"tickets": ("projects", "projectId"), "comments": ("tickets", "ticketId")}
CHILDREN = {"projects": "tickets", "tickets": "comments"}
MISSING = {"projects": "no-project", "tickets": "no-ticket", "comments": "no-ticket"}


def as_list(value):
    return value if isinstance(value, list) else [value]


class Tracker:
    """Each stored row has the `item` that is shown, its `parent`, a rising `number`, and the item as it was `first`."""

    def __init__(self, store, switches):
        self.store, self.on = store, set(switches)
        self.contract = manifest(switches)
        # Only a fault reads it.
        self.deleted = []

    def tools(self):
        return [
            {
                "name": name,
                "description": each["description"],
                "inputSchema": each["input"],
                "annotations": {"readOnlyHint": each["effect"] == "read"},
            }
            for name, each in self.contract["tools"].items()
        ]

    def call(self, name, arguments):
        if not (tool := self.contract["tools"].get(name)):
            raise Refusal("unknown-tool", "No tool has this name.")
        arguments = validated(arguments, tool["input"])
        declared = tool.get("writes") or tool["reads"][0]
        collection, parent = declared["collection"], None
        with self.store.locked():
            if "parent" in declared:
                above, argument = PARENTS[collection]
                self.find(above, parent := arguments.pop(argument))
            if "byId" in declared:
                return {"item": self.find(collection, arguments["id"])["item"]}
            if "reads" in tool:
                return self.page(tool, collection, parent, arguments)
            fields = arguments.pop("ticket", {}) | arguments | ({"archived": True} if "sets" in declared else {})
            actions = {"append": self.create, "set": self.patch}
            return (actions.get(declared["mode"]) or getattr(self, declared["mode"]))(collection, parent, fields)

    def rows(self, collection):
        return self.store.tables[collection][None]

    def inside(self, collection, parent):
        return [row for row in self.rows(collection).values() if parent in (None, row["parent"])]

    def find(self, collection, key, parent=None):
        row = self.rows(collection).get(key)
        is_hidden = row and "cascade-only-hides" in self.on and self.is_orphan(collection, row)
        if not row or is_hidden or parent not in (None, row["parent"]):
            raise Refusal(MISSING[collection], "Nothing has this id.")
        return row

    def is_orphan(self, collection, row):
        if collection not in PARENTS:
            return False
        above = PARENTS[collection][0]
        return row["parent"] not in self.rows(above) or self.is_orphan(above, self.rows(above)[row["parent"]])

    def create(self, collection, parent, fields):
        number = self.store.inserted[collection] + 1
        item = {"id": f"{collection[0]}{number}"} | fields
        if item["id"] in self.rows(collection):
            raise Refusal("exists", "A project has this id already.")
        if collection == "tickets":
            item = {"status": "open", "labels": [], "archived": False} | item
        self.store.commit(
            [(collection, None, item["id"], {"item": item, "parent": parent, "number": number, "first": item})]
        )
        return {"item": item}

    def patch(self, collection, parent, fields):
        row = self.find(collection, fields["id"], parent)
        item = row["item"] | fields
        self.store.commit([(collection, None, item["id"], row | {"item": item})])
        return {"item": item}

    def clear(self, collection, parent, _):
        self.store.commit([(collection, None, row["item"]["id"], None) for row in self.inside(collection, parent)])
        return {}

    def delete(self, collection, parent, fields):
        row = self.find(collection, fields["id"], parent)
        faults = self.on if collection == "projects" else set()
        below = self.descendants(collection, fields["id"])
        had_any = "refusal-for-ever" in faults and any(each["parent"] == fields["id"] for each in self.deleted)
        refuses = self.on & {"refuse", "undeclared-refuses"} or "cascade-refused" in faults
        if (below or had_any) and refuses and "refusal-missing" not in faults:
            if "refusal-after-emptying" in faults:
                self.store.commit(below)
            code = "invalid-input" if "refusal-with-another-code" in faults else f"has-{CHILDREN[collection]}"
            raise Refusal("invalid-input" if "cascade-refused" in faults else code, "It is not empty.")
        if "cascade-leaves-grandchildren" in faults:
            below = [each for each in below if each[0] == "tickets"]
        if "cascade-takes-all" in faults and below:
            below = self.descendants(collection, None)
        leaves = {"children-come-back", "cascade-only-hides", "cascade-leaves-children", "cascade-leaves-them-writable"}
        if faults & leaves or ("keep" in self.on and "keep-cascades" not in faults):
            below = []
        self.store.commit([(collection, None, fields["id"], None), *below])
        self.deleted += [row] if collection == "tickets" else []
        return {}

    def descendants(self, collection, key):
        """The changes that remove all that is inside an item."""
        if not (child := CHILDREN.get(collection)):
            return []
        keys = [row["item"]["id"] for row in self.inside(child, key)]
        return [change for each in keys for change in [(child, None, each, None), *self.descendants(child, each)]]

    def wanted(self, tool, arguments):
        """By the item's field, the values of which it must have one."""
        found = {}
        for path, field in tool["reads"][0].get("filters", {}).items():
            name = path.removeprefix("$.")
            default = None if "default-ignored" in self.on else tool["input"]["properties"][name].get("default")
            value = default if arguments.get(name) is None else arguments[name]
            if value is not None or ("null-matches-nothing" in self.on and name in arguments):
                found[field.removeprefix("$.")] = as_list(value)
        return found

    def suits(self, row, wanted, words):
        item = row["first" if "filter-misses-updates" in self.on else "item"]
        verdicts = [self.has_any(item, field, values) for field, values in wanted.items()]
        is_found = words is None or self.is_found(row["first" if "search-misses-updates" in self.on else "item"], words)
        if words and "search-drops-filters" in self.on:
            return is_found
        return is_found and (any if verdicts and "filters-joined-by-or" in self.on else all)(verdicts)

    def has_any(self, item, field, values):
        held = as_list(item.get(field, []))[: 1 if "first-label-only" in self.on else None]
        if ("filter-ignored" in self.on and field == "status") or ("empty-matches-all" in self.on and not values):
            return True
        if "filter-by-prefix" in self.on and field == "labels":
            return any(each.startswith(values[0]) for each in held)
        return any(each in held for each in values[: 1 if "first-member-only" in self.on else None])

    def is_found(self, item, words):
        text = f"{item['title']} {item.get('body', '')}"
        if "loose-search" in self.on:
            return words.lower() in " ".join([text, *item["labels"]]).lower()
        return words in text.split()

    def page(self, tool, collection, parent, arguments):
        wanted, words, limit = self.wanted(tool, arguments), arguments.get("words"), arguments.get("limit", PAGE)
        faults = self.on if collection == "tickets" else set()
        is_everywhere = (
            "list-ignores-parent" in faults
            or ("search-ignores-parent" in faults and words)
            or ("label-ignores-parent" in faults and "labels" in wanted)
        )
        rows = self.inside(collection, None if is_everywhere else parent)
        if "filter-keeps-deleted" in faults and wanted:
            rows += [each for each in self.deleted if each["parent"] == parent]
        if "paging" not in tool:
            return {"items": [each["item"] for each in rows]}

        def place(row):
            if "shuffled" in faults:
                return [zlib.crc32(f"{row['number']} {limit}".encode()), row["number"]]
            is_oldest_first = collection == "comments" and not (wanted and "filtered-log-reversed" in self.on)
            return [row["number"] if is_oldest_first else -row["number"]]

        read = [
            None if "cursor-ignores-parent" in faults else parent,
            None if "cursor-ignores-filters" in faults else wanted,
            None if "cursor-ignores-query" in faults else words,
        ]
        rows, after = sorted(rows, key=place), self.position(arguments.get("cursor"), read)
        if after:
            repeats = words and "search-repeats-an-item" in faults and limit > 1
            rows = [each for each in rows if place(each) > after or (repeats and place(each) == after)]
            wanted = {} if "filter-lost-on-page-two" in faults else wanted
        if not faults & {"short-pages", "filter-after-the-cut"}:
            rows = [each for each in rows if self.suits(each, wanted, words)]
        rows = rows[arguments.get("offset", 0) :]
        items = [each["item"] for each in rows[:limit] if self.suits(each, wanted, words)]
        more = len(rows) > limit and not ("filter-after-the-cut" in faults and len(items) < limit)
        return {"items": items, "more": more, "next": json.dumps([read, place(rows[limit - 1])]) if more else None}

    def position(self, cursor, read):
        """The place after which a page begins, or None for the first."""
        try:
            given, place = json.loads(cursor) if cursor else (read, None)
        except (ValueError, TypeError):
            raise Refusal("invalid-input", "This is no cursor.") from None
        if given != read and "restarts" not in self.on:
            raise Refusal("invalid-input", "The cursor belongs to another read.")
        return place if given == read else None


def main():
    parser = argparse.ArgumentParser(description="Projects with tickets, and tickets with comments.")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder for the journal")
    parser.add_argument("switches", nargs="*", metavar="SWITCH", help="a variant or a fault")
    options = parser.parse_args()
    if unknown := set(options.switches) - VARIANTS.keys() - FAULTS.keys():
        parser.error(f"no such switch: {min(unknown)}")
    serve(Tracker(Store(options.data), options.switches))


if __name__ == "__main__":
    main()
