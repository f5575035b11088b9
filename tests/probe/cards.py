"""Cards in one file in the working folder: python cards.py DESIGN [TRAIT…].

A design is a set of tools. A trait is a lawful habit or, if it begins with "bug-", a fault.
"""

import fcntl
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

sys.dont_write_bytecode = True
from wire import FLAG, NUMBER, TEXT, RefusalError, Server  # noqa: E402

DESIGN, *TRAITS = sys.argv[1:]
FOLDERS = {"at-home": Path.home(), "beside-its-code": Path(__file__).parent}
FILE = next((FOLDERS[each] for each in TRAITS if each in FOLDERS), Path()) / "cards.json"
server, memory = Server(), {"next": 1, "cards": {}}
if "bug-wipes" in TRAITS:
    FILE.unlink(missing_ok=True)


@contextmanager
def cards(*, saving=False):
    if "in-memory" in TRAITS:
        yield memory
        if "logs-failed-saves" in TRAITS and saving:
            try:
                FILE.write_text(json.dumps(memory))
            except OSError as error:
                print(error, file=sys.stderr, flush=True)
        return
    lock = os.open(FILE.parent, os.O_RDONLY)
    try:
        if "bug-no-lock" not in TRAITS:
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield (state := json.loads(FILE.read_text()) if FILE.exists() else {"next": 1, "cards": {}})
        if saving:
            temporary = FILE if "bug-truncates" in TRAITS else FILE.with_suffix(f".{os.getpid()}")
            temporary.write_text(json.dumps(state))
            temporary.replace(FILE)
    finally:
        os.close(lock)


def found(state, key):
    if str(key) not in state["cards"]:
        raise RefusalError(f"There is no card {key}")
    return state["cards"][str(key)]


def held(state, key):
    return dict(found(state, key)) if "bug-changes-a-copy" in TRAITS else found(state, key)


def add(title, body=None, **more):
    with cards(saving="bug-never-saves" not in TRAITS) as state:
        if "capped" in TRAITS and len(state["cards"]) >= 30:
            raise RefusalError("The box is full")
        body = f"{body[:200]}..." if {"bug-cuts", "cuts"} & {*TRAITS} and len(body or "") > 200 else body
        card = {"id": state["next"], "title": title, "body": body, "done": False, "labels": [], **more}
        state["cards"][str(card["id"])], state["next"] = card, card["id"] + 1
        if {"bug-evicts", "evicts"} & {*TRAITS}:
            state["cards"].pop(str(card["id"] - 25), None)
    return card


def listed():
    with cards() as state:
        shown = [each for each in state["cards"].values() if not ("hides-done" in TRAITS and each["done"])]
    return shown[:25] if "short-list" in TRAITS else shown


def update(number, title=None, body=None, labels=None):
    with cards(saving="bug-update-unsaved" not in TRAITS) as state:
        card = held(state, number)
        card["title"] = card["title"] if title is None else title
        if "bug-ignores-body" not in TRAITS and (body is not None or {"bug-erases", "replaces"} & {*TRAITS}):
            card["body"] = body
        if "bug-erases-labels" in TRAITS:
            card["labels"] = labels.split(",") if labels else []
    return card


def finish(number):
    with cards(saving="bug-finish-unsaved" not in TRAITS) as state:
        (card := held(state, number))["done"] = True
    return card


def remove(number):
    with cards(saving="bug-delete-unsaved" not in TRAITS) as state:
        found(state, number)
        del state["cards"][str(number)]
    return {"deleted": number}


def get(number):
    with cards(saving="bug-read-writes" in TRAITS) as state:
        shown = dict(card := found(state, number))
        card["body"] = None if "bug-read-writes" in TRAITS else card["body"]
    if "previews" in TRAITS and len(shown["body"] or "") > 200:
        shown["body"] = f"{shown['body'][:200]}..."
    return shown


def label(number, name):
    with cards(saving=True) as state:
        (card := found(state, number))["labels"].append(name.lower() if "lower-labels" in TRAITS else name)
    return card


def label_with_commas(number, labels):
    with cards(saving=True) as state:
        card = found(state, number)
        kept = card["labels"] if "adds-with-commas" in TRAITS else []
        card["labels"] = kept + [each.strip() for each in labels.split(",") if each.strip()]
    return card


def numbered():
    """With names that say nothing, and ids of the server's making."""
    say = (lambda value: f"Here you are:\n{json.dumps(value, indent=2)}") if "chatty" in TRAITS else lambda value: value
    whole = "Replaces the whole card." if "replaces" in TRAITS else ""
    server.tool("quince", "", {"number": NUMBER})(lambda number: say(finish(number)))
    changes = {"title": TEXT, "body": TEXT} | ({"labels": TEXT} if "bug-erases-labels" in TRAITS else {})
    server.tool("medlar", whole, {"number": NUMBER}, changes)(lambda **given: say(update(**given)))
    server.tool("damson", "", {"number": NUMBER})(lambda number: say(remove(number)))
    server.tool("sloe", "", {"number": NUMBER, "name": TEXT})(lambda **given: say(label(**given)))
    if {"adds-with-commas", "sets-with-commas"} & {*TRAITS}:
        server.tool("sloe", "", {"number": NUMBER, "labels": TEXT})(label_with_commas)
    if "bug-erases-labels" in TRAITS:
        del server.tools["sloe"]
    server.tool("rowan", "", {"number": NUMBER}, readOnlyHint=True)(lambda number: say(get(number)))
    server.tool("elder")(lambda: say({"cards": listed()}))
    told = "Drops the oldest of 26." * ("evicts" in TRAITS) + "A long body is truncated." * ("cuts" in TRAITS)
    server.tool("bullace", told, {"title": TEXT}, {"body": TEXT})(lambda **given: say(add(**given)))


def named():
    """With ordinary names, a create that does not tell the number, and an update whose arguments have other names."""
    told = "Adds a card to the memory. It persists across sessions."
    told += " The oldest of 26 is dropped." * ("evicts" in TRAITS)
    server.tool("add_card", told, {"title": TEXT}, {"body": TEXT})(lambda **given: add(**given) and "Card added")
    server.tool("list_cards")(listed)
    changes = {"new_title": TEXT, "new_body": TEXT}
    server.tool("update_card", "", {"card_id": NUMBER}, changes)(
        lambda card_id, new_title=None, new_body=None: update(card_id, new_title, new_body) and "Card updated"
    )
    server.tool("complete_card", "", {"card_id": NUMBER})(lambda card_id: finish(card_id) and "Card completed")
    server.tool("delete_card", "", {"card_id": NUMBER})(lambda card_id: remove(card_id) and "Card deleted")


def lines():
    """A list in prose is its only read, and a refusal is not flagged."""

    def politely(change, said):
        def answer(number):
            try:
                return change(number) and said.format(number)
            except RefusalError:
                return f"Sorry, I have nothing under {number}."

        return answer

    def line(card):
        return f"- [{'x' if card['done'] else ' '}] {' '.join(card['title'].split())} (#{card['id']})"

    server.tool("jot", "", {"title": TEXT})(lambda title: f"Got it, that is #{add(title)['id']}.")
    server.tool("agenda")(lambda: "\n".join(["Your cards:", *map(line, listed())]))
    server.tool("tick", "", {"number": NUMBER})(politely(finish, "Ticked #{}."))
    server.tool("bin", "", {"number": NUMBER})(politely(remove, "Binned #{}."))


def keyed():
    """Values under the callers' keys, inside a space that every call names."""
    place = {"space": TEXT, "key": TEXT}

    @server.tool("put", "Sets a value, and overwrites any that is there.", place | {"value": TEXT})
    def put(space, key, value):
        with cards(saving=True) as state:
            state["cards"][json.dumps([space, key])] = value
        return {"ok": True}

    @server.tool("get", "", place)
    def read(space, key):
        with cards() as state:
            value = state["cards"].get(json.dumps([space, key]))
        return {"found": False} if value is None else {"key": key, "value": value}

    told = "Gives a value another key." + " It overwrites what is there." * ("admits-overwrite" in TRAITS)

    @server.tool("move", told, place | {"to": TEXT}, {"dry_run": FLAG})
    def move(space, key, to, dry_run=False):
        with cards(saving=not dry_run) as state:
            old, new = json.dumps([space, key]), json.dumps([space, to])
            found(state, old)
            if new in state["cards"] and not {"bug-clobbers", "admits-overwrite"} & {*TRAITS}:
                raise RefusalError("That key is in use")
            state["cards"][new] = state["cards"].pop(old)
        return {"ok": True}


def pages():
    """Texts under the callers' titles, shown as a page of prose."""

    @server.tool("add_page", "", {"title": TEXT, "text": TEXT})
    def add_page(title, text):
        with cards(saving=True) as state:
            if title in state["cards"]:
                raise RefusalError("That title is in use")
            state["cards"][title] = text.partition("\n")[0] if "bug-first-line" in TRAITS else text
        return "Saved"

    @server.tool("read_page", "", {"title": TEXT})
    def read_page(title):
        with cards() as state:
            text = found(state, title)
        return f"# {title}\n\n" + (text.partition("\n")[0] if "shows-first-line" in TRAITS else text)


def log():
    """Texts with no ids, of which a listing shows the start."""
    server.tool("add_line", "", {"text": TEXT})(lambda text: add(text) and "Added")
    server.tool("list_lines")(lambda: [{"text": e["title"][:100] + "..." * bool(e["title"][100:])} for e in listed()])


def stateless():
    server.tool("create_greeting", "Creates a greeting.", {"name": TEXT})(lambda name: f"Hello, {name}")
    server.tool("list_languages", "Lists the languages.")(lambda: ["en", "fr"])


{each.__name__: each for each in (numbered, named, lines, keyed, pages, log, stateless)}[DESIGN]()
server.run()
