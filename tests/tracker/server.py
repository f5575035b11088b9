"""A stdio MCP server for the tracker's contract: `python -m tests.tracker.server --data DIR [SWITCH...]`.

A switch is one of the variants in `contract.py`, all of which keep their contract, or a fault from `faults.json`.
"""

import argparse
import json
import zlib
from contextlib import suppress
from pathlib import Path

from tests.boards.server import Refusal, Store, serve, validated
from tests.tracker.contract import LIMIT, PAGE, VARIANTS, manifest

FAULTS = json.loads(Path(__file__).with_name("faults.json").read_bytes())
PARENTS = {
    "tickets": ("projects", "projectId"),
    "milestones": ("projects", "projectId"),
    "comments": ("tickets", "ticketId"),
}
CHILDREN = {"projects": ("tickets", "milestones"), "tickets": ("comments",)}
MISSING = {"projects": "no-project", "tickets": "no-ticket", "milestones": "no-milestone", "comments": "no-ticket"}


def as_list(value):
    return value if isinstance(value, list) else [value]


def key_of(collection, parent, item_id):
    """A milestone's id is unique only within its project."""
    return json.dumps([parent, item_id]) if collection == "milestones" else item_id


def change(collection, row, newer=None):
    """One that puts a newer row in this one's place, or else removes it."""
    return collection, None, key_of(collection, row["parent"], row["item"]["id"]), newer


class Tracker:
    """Each stored row has the `item` that is shown, its `parent`, a rising `number`, and the item as it was `first`
    and as it was last `indexed`.
    """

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
                is_anywhere = "get-in-any-project" in self.on
                return {"item": self.find(collection, arguments["id"], parent, is_anywhere)["item"]}
            if "reads" in tool:
                return self.page(tool, collection, parent, arguments)
            fields = arguments.pop("ticket", {}) | arguments | ({"archived": True} if "sets" in declared else {})
            actions = {"append": self.create, "set": self.patch}
            return (actions.get(declared["mode"]) or getattr(self, declared["mode"]))(collection, parent, fields)

    def rows(self, collection):
        return self.store.tables[collection][None]

    def inside(self, collection, parent):
        return [row for row in self.rows(collection).values() if parent in (None, row["parent"])]

    def below(self, collection, parent, fault):
        """The rows inside a parent. With the fault, also those inside each whose id begins with this one's."""
        if fault in self.on and parent and PARENTS[collection][0] == "projects":
            return [row for row in self.rows(collection).values() if row["parent"].startswith(parent)]
        return self.inside(collection, parent)

    def with_id(self, collection, item_id):
        return [row for row in self.rows(collection).values() if row["item"]["id"] == item_id]

    def find(self, collection, item_id, parent=None, is_anywhere=False):
        row = self.rows(collection).get(key_of(collection, parent, item_id))
        if is_anywhere:
            row, parent = row or next(iter(self.with_id(collection, item_id)), None), None
        is_hidden = (
            row and self.on & {"cascade-only-hides", "cascade-hides-past-a-page"} and self.is_orphan(collection, row)
        )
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
        if key_of(collection, parent, item["id"]) in self.rows(collection):
            raise Refusal("exists", "This id is in use.")
        if collection == "tickets":
            item = {"status": "open", "labels": [], "archived": False} | item
        row = {"item": item, "parent": parent, "number": number, "first": item, "indexed": item}
        displaced = self.with_id(collection, item["id"]) if "create-moves-the-id" in self.on else []
        self.store.commit([*(change(collection, each) for each in displaced), change(collection, row, row)])
        return {"item": item}

    def patch(self, collection, parent, fields):
        row = self.find(collection, fields["id"], parent, "patch-in-any-project" in self.on)
        item = row["item"] | fields
        newer = {"item": item} | ({"indexed": item} if "title" in fields else {})
        rows = self.with_id(collection, item["id"]) if "patch-by-id-alone" in self.on else [row]
        self.store.commit([change(collection, each, each | newer) for each in rows])
        return {"item": item}

    def clear(self, collection, parent, _):
        self.store.commit([change(collection, row) for row in self.inside(collection, parent)])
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
            held = {name: [each for each in below if each[0] == name] for name in CHILDREN[collection]}
            if "refusal-after-one-collection" in faults and all(held.values()):
                self.store.commit(held["milestones"])
            if "refusal-after-grandchildren" in faults:
                self.store.commit([each for each in below if each[0] == "comments"])
            holder = next(filter(held.get, held), "tickets")
            code = "invalid-input" if "refusal-with-another-code" in faults else f"has-{holder}"
            raise Refusal("invalid-input" if "cascade-refused" in faults else code, "It is not empty.")
        if "cascade-leaves-grandchildren" in faults:
            below = [each for each in below if each[0] == "tickets"]
        if "cascade-takes-all" in faults and below:
            below = self.descendants(collection, None)
        if faults & {"cascade-stops-at-a-page", "cascade-hides-past-a-page"}:
            tickets = [each for each in below if each[0] == "tickets"]
            below = [each for each in below if each not in tickets[LIMIT["maximum"] :]]
        if "cascade-takes-namesakes" in faults:
            ids = [each["item"]["id"] for each in self.inside("milestones", fields["id"])]
            below = [*{*below, *(change("milestones", e) for one in ids for e in self.with_id("milestones", one))}]
        leaves = {"children-come-back", "cascade-only-hides", "cascade-leaves-children", "cascade-leaves-them-writable"}
        if faults & leaves or ("keep" in self.on and "keep-cascades" not in faults):
            below = []
        self.store.commit([change(collection, row), *below])
        self.deleted += [row] if collection == "tickets" else []
        return {}

    def descendants(self, collection, key):
        """The changes that remove all that is inside an item."""
        return [
            each
            for child in CHILDREN.get(collection, ())
            for row in self.below(child, key, "cascade-by-prefix")
            for each in [change(child, row), *self.descendants(child, row["item"]["id"])]
        ]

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
        item = self.version(row, "filter")
        verdicts = [self.has_any(item, field, values) for field, values in wanted.items()]
        is_found = words is None or self.is_found(self.version(row, "search"), words)
        if "body-escapes-filters" in self.on and words in item.get("body", "").split():
            return True
        if words and "search-drops-filters" in self.on:
            return is_found
        return is_found and (any if verdicts and "filters-joined-by-or" in self.on else all)(verdicts)

    def version(self, row, seen_by):
        """The item as a filter or a search sees it."""
        if f"{seen_by}-misses-updates" in self.on:
            return row["first"]
        return row["indexed" if f"{seen_by}-follows-the-title" in self.on else "item"]

    def has_any(self, item, field, values):
        held = as_list(item.get(field, []))[: 1 if "first-label-only" in self.on else None]
        if ("filter-ignored" in self.on and field == "status") or ("empty-matches-all" in self.on and not values):
            return True
        if "filter-by-prefix" in self.on and field == "labels":
            return any(each.startswith(values[0]) for each in held)
        return any(each in held for each in values[: 1 if "first-member-only" in self.on else None])

    def is_found(self, item, words):
        text = f"{item['title']} {item.get('body', '')}"[: 500 if "search-reads-the-start" in self.on else None]
        if "loose-search" in self.on:
            return words.lower() in " ".join([text, *item["labels"]]).lower()
        return words in text.split()

    def page(self, tool, collection, parent, arguments):
        if "cursor-brings-its-parent" in self.on and collection == "tickets" and "cursor" in arguments:
            with suppress(ValueError, TypeError, LookupError):
                parent = json.loads(arguments["cursor"])[0][0]
        wanted, words, limit = self.wanted(tool, arguments), arguments.get("words"), arguments.get("limit", PAGE)
        faults = self.on if collection == "tickets" else set()
        is_everywhere = (
            "list-ignores-parent" in faults
            or ("search-ignores-parent" in faults and words)
            or ("label-ignores-parent" in faults and "labels" in wanted)
        )
        rows = self.below(collection, None if is_everywhere else parent, "list-by-prefix")
        if "body-escapes-parent" in faults and words:
            others = (each for each in self.inside(collection, None) if each["parent"] != parent)
            rows += [each for each in others if words in each["item"].get("body", "").split()]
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
