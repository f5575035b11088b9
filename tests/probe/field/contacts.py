"""An address book: one JSON file under HOME, UUIDs, camelCase, JSON after a sentence, overlapping calls."""

import json
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

sys.dont_write_bytecode = True

from _support import TEXT, TEXTS, App, RefusalError, fault, locked, replace, text  # noqa: E402

BOOK = Path.home() / ".address-book" / "contacts.json"
LOCK = BOOK.with_suffix(".lock")
DETAILS = {"emailAddress": text("Stored in lower case"), "company": TEXT, "notes": TEXT, "groups": TEXTS}
app = App("address-book", workers=8)


def load():
    return json.loads(BOOK.read_bytes()) if BOOK.exists() else {}


def save(book):
    if fault("contacts-save-in-place"):
        BOOK.write_text(json.dumps(book, indent=2))
    else:
        replace(BOOK, json.dumps(book, indent=2))


def find(book, key):
    if key not in book:
        raise RefusalError(f"Contact not found: {key}")
    return book[key]


def tidy(fields):
    if "displayName" in fields:
        fields["displayName"] = fields["displayName"].strip()
        if not fields["displayName"]:
            raise RefusalError("displayName must not be blank")
    if "emailAddress" in fields:
        fields["emailAddress"] = fields["emailAddress"].lower()
        if fields["emailAddress"] and "@" not in fields["emailAddress"]:
            raise RefusalError("emailAddress must look like name@example.com")
    if "groups" in fields:
        fields["groups"] = sorted(set(fields["groups"]))
    return fields | {"updatedAt": datetime.now(UTC).isoformat()}


def say(sentence, value):
    return f"{sentence}\n\n{json.dumps(value, indent=2, ensure_ascii=False)}"


@app.tool("createContact", "Add a contact. Groups are sorted.", {"displayName": TEXT}, DETAILS, destructiveHint=False)
def create(**fields):
    contact = {"id": str(uuid.uuid4()), "emailAddress": "", "company": "", "notes": "", "groups": []} | tidy(fields)
    with locked(LOCK):
        save(load() | {contact["id"]: contact})
    return say("Contact created successfully.", contact)


@app.tool("getContact", "Get all details of a contact.", {"contactId": TEXT}, readOnlyHint=True)
def get(**given):
    with locked(LOCK):
        return say("Here is the contact:", find(load(), given["contactId"]))


@app.tool(
    "updateContact",
    "Change the fields given in updates. Other fields are kept.",
    {"contactId": TEXT, "updates": {"type": "object", "properties": {"displayName": TEXT} | DETAILS}},
)
def update(updates, **given):
    key, earlier = given["contactId"], None
    if fault("contacts-update-clears-groups"):
        updates.setdefault("groups", [])
    if fault("contacts-merge-before-lock"):
        earlier = find(load(), key)
    with locked(LOCK):
        book = load()
        book[key] = (earlier or find(book, key)) | tidy(updates)
        save(book)
    return say("Contact updated successfully.", book[key])


@app.tool("deleteContact", "Delete a contact for good.", {"contactId": TEXT}, destructiveHint=True, idempotentHint=True)
def delete(**given):
    with locked(LOCK):
        book = load()
        contact = book.pop(find(book, given["contactId"])["id"])
        save(book)
    return f'Deleted "{contact["displayName"]}".'


@app.tool(
    "searchContacts", "Summaries of the contacts that match, or of all.", None, {"query": TEXT}, readOnlyHint=True
)
def search(query=""):
    with locked(LOCK):
        contacts = sorted(load().values(), key=lambda contact: contact["displayName"].lower())
    found = [
        {key: contact[key] for key in ("id", "displayName", "company")}
        for contact in contacts
        if any(query.lower() in contact[key].lower() for key in ("displayName", "emailAddress", "company", "notes"))
    ]
    return say(f"Found {len(found)} contact(s) matching {json.dumps(query)}:", found)


if __name__ == "__main__":
    app.run()
